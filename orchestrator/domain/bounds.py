"""Limits on input, past which it is refused at once."""

PROJECT_FILE_BYTES = 5_000_000
SPEC_FILE_BYTES = 1_000_000
TEXT_CHARACTERS = 100_000
TITLE_CHARACTERS = 500
