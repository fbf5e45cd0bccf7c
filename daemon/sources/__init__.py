"""From transcript files to the writer: finding them, noticing changes, and reading what is new."""
