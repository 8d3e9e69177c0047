"""Why a file cannot be imported."""

from events.errors import HelixError


class BadBackup(HelixError):
    def __init__(self, cause: str, hint: str = "copy the file again, or make a new export") -> None:
        super().__init__(f"nothing was imported: {cause}", hint)
