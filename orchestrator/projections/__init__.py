"""Tables derived from the log."""
