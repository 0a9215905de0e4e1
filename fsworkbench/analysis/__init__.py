"""From results to comparisons and tables."""
