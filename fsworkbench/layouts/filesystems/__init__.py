"""One module a filesystem. Those that need more have it beside them, under their name."""
