"""`defrag`: the cures for fragmentation, and what each of them really does."""
