"""The `forge-cli` command."""
