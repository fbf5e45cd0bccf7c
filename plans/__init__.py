"""The HelloAGENTS plan format: finding, reading and editing packages. Actions and the daemon share it."""
