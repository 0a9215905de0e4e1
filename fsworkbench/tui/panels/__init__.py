"""The panels of the live screen, one widget each."""
