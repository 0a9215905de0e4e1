"""`degrade`, `rebuild` and `scrub`, on layouts of ours."""
