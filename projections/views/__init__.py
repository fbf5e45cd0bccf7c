"""One module for each view: its rows, its fold and its queries."""
