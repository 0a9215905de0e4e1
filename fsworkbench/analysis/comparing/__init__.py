"""From series to verdicts: the statistics, which pairs to test, and the sentences."""
