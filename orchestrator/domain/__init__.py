"""Pure rules. Time and ids arrive as arguments."""
