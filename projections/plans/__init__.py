"""The history of plans, as the log has it."""
