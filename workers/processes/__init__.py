"""Child processes: what they inherit, how they are watched, and how they are ended."""
