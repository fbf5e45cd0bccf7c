"""Wiring forge into the hosts. Each edit is a pure function from a file's text to its new text."""
