"""Staged workflows as the log knows them."""
