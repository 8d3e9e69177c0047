"""`--map-path`: where a project's repository and agents' programs are on this machine."""

import os
from collections.abc import Mapping
from pathlib import PurePath

from msgspec.structs import replace

from events.config import ProjectConfig


class PathMap:
    def __init__(self, moves: Mapping[str, str]) -> None:
        self._moves = sorted(moves.items(), key=lambda move: -len(PurePath(move[0]).parts))
        self.unused = set(moves)

    def config(self, config: ProjectConfig) -> ProjectConfig:
        """Shell commands stay as they are: a path in one cannot be told from the text around it."""
        return replace(
            config,
            repositories=tuple(replace(r, url=self._path(r.url, real=True)) for r in config.repositories),
            agents=tuple(replace(a, command=tuple(map(self._path, a.command))) for a in config.agents),
        )

    def _path(self, text: str, *, real: bool = False) -> str:
        """A repository is known by its real path, whereas a program may need the link that names it."""
        for old, new in self._moves:
            if PurePath(text).is_relative_to(old):
                self.unused.discard(old)
                moved = str(new / PurePath(text).relative_to(old))
                return os.path.realpath(moved) if real else moved
        return text
