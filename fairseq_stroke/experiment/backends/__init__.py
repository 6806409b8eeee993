"""The kinds of system that a worker can train and decode with. Only workers import them."""
