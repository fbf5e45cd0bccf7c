"""What sessions say about where code is: the files of turns with similar prompts, and the latest talk."""
