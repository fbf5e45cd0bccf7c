"""Settings, paths and the error type that every layer shares."""
