"""Joins the page's ES modules into one, since a browser spends more on each request than on the code in it.

Each becomes a function that returns its exports. An import of anything else, such as a library, stays one.
"""

import posixpath
import re
from functools import lru_cache
from graphlib import TopologicalSorter

_IMPORT = re.compile(r'^import (\{[\w\s,]*\}|\w+) from "(\.[^"]+)";$', re.MULTILINE)
_DECLARATION = re.compile(r"^export (?=(?:async function|function|class|const) (\w+))", re.MULTILINE)
_LIST = re.compile(r"^export \{([\w\s,]*)\};$", re.MULTILINE)
_ANY_OTHER = re.compile(r"^(?:import\b|export\b|const \{.* as ).*", re.MULTILINE)


@lru_cache(maxsize=1)
def joined(*modules: tuple[str, str]) -> str:
    """Each is a path from the folder that serves the result, and its code. They must form no cycle."""
    sources = dict(modules)
    needs = {
        name: [_resolved(name, path) for _, path in _IMPORT.findall(source)]
        for name, source in sources.items()
    }
    return "\n".join(
        _enclosed(name, sources[name]) if name in sources else f'import * as {_handle(name)} from "./{name}";'
        for name in TopologicalSorter(needs).static_order()
    )


def _enclosed(name: str, source: str) -> str:
    def bound(match: re.Match[str]) -> str:
        names = match[1] if match[1].startswith("{") else f"{{ default: {match[1]} }}"
        return f"const {names} = {_handle(_resolved(name, match[2]))};"

    exports = ", ".join(names.strip(", \n") for names in _DECLARATION.findall(source) + _LIST.findall(source))
    body = _LIST.sub("", _DECLARATION.sub("", _IMPORT.sub(bound, source)))
    if other := _ANY_OTHER.search(body):
        raise ValueError(f"{name} has a form of import or export that cannot be joined: {other[0]}")
    return f"const {_handle(name)} = (() => {{\n{body}\nreturn {{ {exports} }};\n}})();"


def _resolved(importer: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), path))


def _handle(name: str) -> str:
    return "$" + re.sub(r"\W", "$", name)
