"""Pull requests: opening them, watching them, and their text."""
