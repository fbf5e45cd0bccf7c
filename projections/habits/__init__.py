"""What people keep having to say: the requests in their prompts, and those that recur."""
