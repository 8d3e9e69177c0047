"""YAML text as a bounded tree that knows its lines.

Scalars stay text, so that a title such as `1.10` or `no` is not turned into something else. The tree is built
from the parser's events because PyYAML's own composer recurses in C, and keeps the last of two equal keys.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from orchestrator.project_file.problems import Problem, quoted

MAX_DEPTH = 20
MAX_KEYS = 200
MAX_VALUES = 500_000
MAX_CHARACTERS = 20_000_000

NULLS = frozenset({"", "~", "null", "Null", "NULL"})
QUOTE_IT = "put text in quotes if it holds `: ` or starts with punctuation"


class Quoted(str):
    """Text written in quotes or as a block, which never stands for a keyword."""


class Mapping(dict[str, Any]):
    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}

    def line_of(self, *path: str | int) -> int:
        """The line of the value at `path`, or of the nearest thing around it that the file has."""
        node: Any = self
        line = self.line
        for step in path:
            try:
                line, node = node.lines[step], node[step]
            except (AttributeError, LookupError, TypeError):
                break
        return line


class Sequence(list[Any]):
    def __init__(self) -> None:
        self.lines: list[int] = []


def parse(text: str) -> object:
    """The file's one document, or None if it has none."""
    try:
        return _Builder(yaml.parse(text, Loader=yaml.CSafeLoader)).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_problem(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise Problem(
            line,
            f"the file holds the control character U+{error.character:04X}",
            "remove it, and save the file as UTF-8 text",
        ) from None


def _syntax_problem(error: yaml.MarkedYAMLError, text: str) -> Problem:
    lines = text.split("\n")
    line = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines))
    if re.match(r" *\t", lines[line - 1]):
        return Problem(line, "this line is indented with a tab", "YAML needs spaces: replace the tabs")
    if lines[line - 1].startswith("```"):
        return Problem(line, "this line is a Markdown code fence", "remove the lines with ```")
    # A key that lost its space runs on as text, so the parser stumbles on the next line.
    for suspect in (max(line - 1, 1), line):
        if re.match(r"[ -]*(\w+:)?\xa0", lines[suspect - 1]):
            return Problem(suspect, "this line has a no-break space", "replace it with an ordinary space")
    context = ""
    if error.context and error.context_mark:
        context = f", {error.context} that starts on line {error.context_mark.line + 1}"
    return Problem(line, f"not valid YAML: {error.problem}{context}", f"check the indentation; {QUOTE_IT}")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[object, int, int]] = {}
        self.values = 0
        self.characters = 0

    def document(self) -> object:
        found = None
        for event in self.events:
            if not isinstance(event, yaml.DocumentStartEvent):
                continue
            content = self.node(next(self.events), 0)
            if found is None:
                found = content
            elif content is not None:
                raise Problem(
                    _line(event), "a second YAML document starts here", "keep one project in each file"
                )
        return found

    def node(self, event: Any, depth: int) -> object:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self.alias(event)
        if event.tag and event.tag != "tag:yaml.org,2002:str":
            raise Problem(_line(event), f"YAML reads {quoted(event.tag)} as a tag", QUOTE_IT)
        if depth > MAX_DEPTH:
            raise Problem(
                _line(event), f"values are nested more than {MAX_DEPTH} deep", "look for unclosed brackets"
            )
        values, characters = self.values, self.characters
        node: object
        if kind is yaml.ScalarEvent:
            node = self.scalar(event)
        elif kind is yaml.MappingStartEvent:
            node = self.mapping(event, depth + 1)
        else:
            node = self.sequence(depth + 1)
        self.count(event, 1, len(node) if isinstance(node, str) else 0)
        if event.anchor:
            self.anchors[event.anchor] = (node, self.values - values, self.characters - characters)
        return node

    def alias(self, event: Any) -> object:
        if event.anchor not in self.anchors:
            raise Problem(
                _line(event),
                f"the alias {quoted('*' + event.anchor)} names no finished anchor above it",
                QUOTE_IT,
            )
        node, values, characters = self.anchors[event.anchor]
        self.count(event, values, characters)
        return node

    def count(self, event: Any, values: int, characters: int) -> None:
        self.values += values
        self.characters += characters
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            raise Problem(
                _line(event),
                f"the file holds more than {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters,"
                " with any aliases expanded",
                "use fewer aliases, or apply the tasks in parts",
            )

    def scalar(self, event: Any) -> str | None:
        text: str = event.value
        if not event.style and not event.tag:
            return None if text in NULLS else text
        if "\0" in text:
            raise Problem(_line(event), "this text holds a NUL character", r"remove the \0")
        return Quoted(text)

    def sequence(self, depth: int) -> Sequence:
        items = Sequence()
        while type(event := next(self.events)) is not yaml.SequenceEndEvent:
            item = self.node(event, depth)
            # Only a bare dash is nothing: `null` in a list may well be a label or an argument.
            if item is not None or (item := getattr(event, "value", "")):
                items.append(item)
                items.lines.append(_line(event))
        return items

    def mapping(self, start: Any, depth: int) -> Mapping:
        mapping = Mapping(_line(start))
        while type(event := next(self.events)) is not yaml.MappingEndEvent:
            key, line = self.node(event, depth), _line(event)
            if not isinstance(key, str):
                raise Problem(line, "a key must be a word", QUOTE_IT)
            if key in mapping:
                raise Problem(
                    line,
                    f"{quoted(key)} is already set on line {mapping.lines[key]}",
                    "remove one of the two; in a list, each item starts with `- `",
                )
            mapping[key], mapping.lines[key] = self.node(next(self.events), depth), line
            if len(mapping) > MAX_KEYS:
                raise Problem(line, f"more than {MAX_KEYS} keys stand side by side", "check the indentation")
        if "<<" in mapping:
            _merge(mapping)
        return mapping


def _merge(mapping: Mapping) -> None:
    merged = mapping.pop("<<")
    for other in merged if isinstance(merged, list) else [merged]:
        if not isinstance(other, Mapping):
            raise Problem(mapping.lines["<<"], "`<<` can only merge keys", "write it as `<<: *anchor`")
        for key, value in other.items():
            mapping.setdefault(key, value)
            mapping.lines.setdefault(key, other.lines[key])
