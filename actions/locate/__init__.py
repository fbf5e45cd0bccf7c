"""Finds the code that a question is about."""
