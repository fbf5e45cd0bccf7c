"""One function for each command. It returns what `--json` prints, or None when it has streamed its output."""
