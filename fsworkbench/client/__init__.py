"""Start a run, follow it, and send it requests."""
