"""Limits on input, past which it is refused at once."""

PROJECT_FILE_BYTES = 5_000_000
SPEC_FILE_BYTES = 1_000_000
TEXT_CHARACTERS = 100_000
TITLE_CHARACTERS = 500
LABEL_CHARACTERS = 100
LABELS = 100
ATTACHMENT_BYTES = 100 << 20
ATTACHMENTS = 500


def cut(text: str, limit: int = TEXT_CHARACTERS) -> str:
    """For text that is not to be refused, since nobody is there to mend it."""
    return text.replace("\0", "")[:limit]
