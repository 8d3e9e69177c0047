"""Fills in a stage's template. A file in the user's library stands in for ours of the same name."""

import traceback
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from events.errors import HelixError

OURS = Path(__file__).parent


class BrokenTemplate(HelixError):
    """Every card would meet it."""


@cache
def _templates(library: Path | None) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader([library, OURS] if library else OURS),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        # A cached template of ours would hide a file that is added to the library later.
        cache_size=0 if library else -1,
        auto_reload=False,
    )


def render(stage: str, library: Path | str | None = None, /, **values: Any) -> str:
    folder = Path(library) if library else None
    try:
        return _templates(folder).get_template(f"{stage}.md").render(values)
    except Exception as error:
        # A template is a program, and can raise anything.
        if folder is None:
            raise
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(".md")
        ]
        where = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else f"for {stage} in {folder}"
        cause = f"there is no template {error}" if isinstance(error, jinja2.TemplateNotFound) else error
        raise BrokenTemplate(
            f"the prompt template {where} is broken: {cause}",
            "mend that file in HELIX_LIBRARY_ROOT, or remove it to use the built-in one",
        ) from error
