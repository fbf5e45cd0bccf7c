"""The operations that need the terminal, the daemon's process or this machine's files, rather than a workspace."""
