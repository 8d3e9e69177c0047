"""The characters by which text could steer a terminal, or read as other than it is."""

import re

STEERING = r"\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff"
"""For a character class: every control but tab and newline, and the surrogates, which cannot be encoded."""
_CONTROL = rf"[{STEERING}\u202a-\u202e\u2066-\u2069]"


def without_controls(text: str) -> str:
    return re.sub(_CONTROL, "", text)


def plain(text: str) -> str:
    """Control characters are shown, not obeyed."""
    return re.sub(_CONTROL, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
