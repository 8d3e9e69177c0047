"""A project's history run again, in memory, through the real scheduler under other limits."""
