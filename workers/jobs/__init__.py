"""What an RQ worker does with a run."""
