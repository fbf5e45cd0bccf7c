"""Views derived from the log, and the queries on them."""
