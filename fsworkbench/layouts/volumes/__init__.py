"""One module a volume manager."""
