"""`diagnose`: looks at a filesystem that is in service. It writes nothing there, and syncs nothing."""
