"""Copying a home out to one file, and back into an empty home."""
