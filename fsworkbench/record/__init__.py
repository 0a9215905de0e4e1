"""What happened: events, requests, the run folder, and the fold from events to state."""
