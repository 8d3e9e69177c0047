"""The base of every error that is shown to a person as it stands, with no traceback."""


class HelixError(Exception):
    """Says what happened, and in `hint` what to do next."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
