"""HelloAGENTS plan packages: reading and editing their text, and their history in the log."""
