"""What the `plan` command does to a project's plan packages. Each action may record what it finds, so all write."""
