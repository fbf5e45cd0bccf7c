"""The daemon's side of the database: one writer, what it admits, and the readers."""
