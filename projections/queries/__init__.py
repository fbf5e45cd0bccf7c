"""Queries with no table of their own: they join several views, or read the log."""
