"""What a tool call does, judged from its input. Mining, the brief, `locate` and workflows share this."""
