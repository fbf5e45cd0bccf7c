"""Staged workflows: loading them, checking their stages, and moving through them."""
