"""Committing skills: their rules, their file, where hosts read them, and their history."""
