"""Each command's result, for a person."""
