"""The files that `setup` points the hosts at. They run outside forge, and import nothing from it."""
