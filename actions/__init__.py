"""What forge does in a workspace on request. Actions run in the caller's process, never in the daemon."""
