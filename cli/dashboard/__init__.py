"""The dashboard: pages for a person, on the queries and actions that the commands use."""
