"""Which repository a folder was, once it is gone: what git said there, and what follows from it."""
