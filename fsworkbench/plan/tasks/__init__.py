"""The model of each task. Forms, validation, `--set` and the reference page all come from these."""
