"""What the `plan` command does to a project's plan packages."""
