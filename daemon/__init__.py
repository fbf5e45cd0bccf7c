"""The daemon: the socket server, the one writer, and the reading of transcripts."""
