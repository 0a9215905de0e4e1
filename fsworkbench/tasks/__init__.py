"""What each task does. A task gets a workspace and yields events."""
