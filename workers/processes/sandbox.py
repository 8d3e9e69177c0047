"""What a confined command may touch."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from events.errors import HelixError


class CannotConfine(HelixError):
    """The machine or the project's settings are at fault, never the command."""


class Sandbox(Struct, frozen=True, kw_only=True):
    """All that is not named here can be read and not written. The paths hold no links."""

    writable: tuple[Path, ...]
    read_only: tuple[Path, ...]
    """Even inside a folder that is hidden or writable."""
    hidden: tuple[Path, ...]
    shadowed: tuple[Path, ...] = ()
    """Folders whose own files can be written, and are as before afterwards. On macOS they are only read."""
    scratch: Path
    """Where the command's temporary folder is made."""
    network: bool = False
    unix_sockets: bool = False
    variables: Mapping[str, str] = {}
    temporary_variables: tuple[str, ...] = ()
    """Each is to name a folder inside the temporary one."""


def granted(folders: Iterable[str], private: Collection[Path]) -> list[Path]:
    """The folders of `agent.writable`. Masking would not do: what is above a mask can be renamed."""
    paths = [Path(folder).resolve() for folder in folders]
    for path in paths:
        for own in map(Path.resolve, private):
            if own.is_relative_to(path) or path.is_relative_to(own):
                raise CannotConfine(
                    f"`agent.writable` names {path}, which overlaps Helix's own {own}",
                    "Name a narrower folder in the project file, and apply it",
                )
    return paths
