"""What recurs across sessions: one module for each kind of finding, and what all kinds share."""
