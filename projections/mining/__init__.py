"""Finds repeated scripts, recurring errors and their fixes. All but the queries is pure."""
