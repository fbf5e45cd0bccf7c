"""Event types, the wire protocol and its client, redaction, the log and the hosts' translators."""
