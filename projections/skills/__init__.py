"""Where skills stand: their files, their use, and whether they helped."""
