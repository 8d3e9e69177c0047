"""What can happen, and the append-only log that records it."""
