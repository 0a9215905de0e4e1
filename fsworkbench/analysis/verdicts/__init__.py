"""From the results of a run to the answer of the question that it was run for, with evidence and doubts."""
