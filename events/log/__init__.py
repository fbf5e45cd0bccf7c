"""The append-only log in SQLite. Functions take a connection; the caller owns the transaction."""
