"""Paths in a project file, which are relative to its folder."""

import os
from pathlib import Path


def absolute(path: str, folder: Path) -> str:
    """Links are kept, since a virtual environment's `python` only works by its own name."""
    return os.path.normpath(folder / os.path.expanduser(path))
