"""A file that appears whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from events.errors import HelixError
from orchestrator.git.disk import drafting


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device is written to. Renaming over it would destroy it.
            with path.open("wb") as file:
                yield file
        else:
            with drafting(path.resolve()) as draft:
                yield draft
    except OSError as error:
        raise HelixError(f"the export to {path} failed: {error.strerror or error}") from error
