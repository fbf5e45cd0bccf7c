"""Asking an outside expert's CLI a question, within bounds and on the record."""
