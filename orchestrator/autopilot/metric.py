"""An experiment's metric: the number that its command prints, and the files that make up that command."""

import math
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator

from msgspec import Struct

from events.tracking import Errand

_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d+)?"
_NAMED = re.compile(r"^[ \t]*METRIC[ \t]+([^=\n]+?)[ \t]*=[ \t]*(\S*)", re.MULTILINE)
# A word with digits in it, such as `p99` or `1m30s`, is not a number, though a unit may follow one.
_QUANTITY = re.compile(rf"[$~]?({_NUMBER})[^\d]*")
_WORD = re.compile(r"""[^\s=:()\[\]{}"']+""")
_COLOR = re.compile(r"\x1b\[[0-9;]*m")
_LAUNCHER = re.compile(
    r"(ba|z|da)?sh|python[\d.]*|node|deno|bun|tsx|ruby|perl|env|exec|uv|poetry|go|run|\w+=.*"
)
_MEASURING = re.compile(r"bench|metric|measure|autoresearch", re.IGNORECASE)
_RECIPES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    **dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json",)),
}


class Metric(Struct, frozen=True):
    command: str
    higher: bool
    protected: tuple[str, ...]
    """Files and folders that no kept change may touch."""

    @classmethod
    def of(cls, errand: Errand) -> "Metric":
        options = errand.options
        protected = tuple(filter(None, options["protected"].split("\n")))
        return cls(options["metric"], options["direction"] == "higher", protected)

    @property
    def direction(self) -> str:
        return "higher" if self.higher else "lower"

    @property
    def options(self) -> dict[str, str]:
        return {"metric": self.command, "direction": self.direction, "protected": "\n".join(self.protected)}

    def protects(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{own}/") for own in self.protected)


def read_value(output: str, name: str | None = None) -> tuple[str, float] | None:
    """The first `METRIC name=value`, else the last number, whose name is empty. `name` asks for one."""
    output = _COLOR.sub("", output)
    named = _NAMED.findall(output)
    if name is None:
        name = named[0][0] if named else ""
    if name:
        words = [value for found, value in named if found == name]
    else:
        words = [word for word in _WORD.findall(output) if re.match(r"[$~]?[-+]?\.?\d", word)]
    quantity = _QUANTITY.fullmatch(words[-1]) if words else None
    value = float(quantity[1].replace(",", "")) if quantity else math.nan
    return (name, value) if math.isfinite(value) else None


def own_files(command: str, read: Callable[[str], str | None]) -> set[str]:
    """The scripts that the command runs, and the files named like a benchmark that those mention.

    A file that is only an argument, as in `wc -c app.js`, is what is being measured.
    """
    found = {path for path in map(posixpath.normpath, _programs(command)) if read(path) is not None}
    texts = [command, *(read(path) or "" for path in found)]
    while texts:
        mentioned = {posixpath.normpath(word) for word in re.findall(r"[\w./-]+", texts.pop())}
        for path in filter(_MEASURING.search, mentioned - found):
            if (text := read(path)) is not None:
                found.add(path)
                texts.append(text)
    return found


def _programs(command: str) -> Iterator[str]:
    lexer = shlex.shlex(command.replace("\n", "\n;"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = command.split()
    leading, folder = True, ""
    for before, word in zip(["", *words], words, strict=False):
        if not word.strip(";&|()"):
            leading = True
        elif before == "cd":
            folder = posixpath.join(folder, word)
        elif leading and not word.startswith("-") and not _LAUNCHER.fullmatch(posixpath.basename(word)):
            leading, module = False, word.replace(".", "/")
            names = (
                (f"{module}.py", f"{module}/__main__.py") if before == "-m" else _RECIPES.get(word, (word,))
            )
            yield from (posixpath.join(folder, name) for name in names)
