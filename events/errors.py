"""The base of every error that is shown to a person as it stands, with no traceback."""


class HelixError(Exception):
    """Says what happened, and in `hint` what to do next."""

    http_status = 400

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    @property
    def with_hint(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class NotFound(HelixError):
    """Also for what exists, but is not the caller's to see."""

    http_status = 404


class Forbidden(HelixError):
    http_status = 403


class Conflict(HelixError):
    http_status = 409


class TooLarge(HelixError):
    http_status = 413
