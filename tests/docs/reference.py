"""Writes docs/reference/ from the code. `make docs` runs it, and a test fails while a page is stale."""

import inspect
from collections import Counter
from enum import Enum
from pathlib import Path
from typing import Literal, get_args, get_origin

import click
import msgspec

from events import log  # noqa: F401
from events.event import TYPES
from orchestrator.api.app import socket_app
from orchestrator.cli.main import ALIASES, helix
from orchestrator.project_file.schema import (
    AgentSection,
    Document,
    RepositorySection,
    SpecSection,
    TaskSection,
)
from orchestrator.project_file.section import Section
from orchestrator.settings import Settings

FOLDER = Path(__file__).parents[2] / "docs/reference"
SHARED_BY = 5
"""An option of so many commands is explained once."""
OWN_TABLES = {
    Document: "The top",
    SpecSection: "Under spec",
    RepositorySection: "A repository",
    AgentSection: "An agent",
    TaskSection: "A task",
}


def _cell(text):
    return " ".join(str(text).split()).replace("|", "\\|")


def _code(words):
    return ", ".join(f"`{word}`" for word in words)


def _table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _page(title, lead, *parts):
    return (
        "\n\n".join([f"# {title}", "<!-- `make docs` writes this page from the code. -->", lead, *parts])
        + "\n"
    )


def _default(value):
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    return "" if value in (None, "", ()) else f"`{value:g}`" if isinstance(value, float) else f"`{value}`"


def _commands(command, name, parent=None, aliases=()):
    context = click.Context(command, parent, name)
    if parent:
        yield context, aliases
    if isinstance(command, click.Group):
        known = getattr(command, "_aliases", {}) if parent else ALIASES
        for child in command.list_commands(context):
            if not (found := command.get_command(context, child)).hidden:
                yield from _commands(found, child, context, [word for word in known if known[word] == child])


def _options(context):
    options = (option for option in context.command.params if isinstance(option, click.Option))
    return [(f"`{record[0]}`", record[1]) for each in options if (record := each.get_help_record(context))]


def _command(context, aliases, shared):
    command, options = context.command, _options(context)
    yield f"{'###' if context.parent.parent else '##'} {context.command_path}"
    for part in inspect.cleandoc(command.help).split("\n\n"):
        lines = [line.strip() for line in part.removeprefix("\b\n").split("\n")]
        yield "\n".join(["```sh", *lines, "```"]) if "\b" in part else part
    facts = {
        "Arguments": _code(piece for each in command.params for piece in each.get_usage_pieces(context)),
        "Aliases": _code(aliases),
        "[Shared options](#shared-options)": _code(
            option[0].strip("`").split(", ")[-1].split()[0] for option in options if option in shared
        ),
    }
    if line := " ".join(f"{label}: {words}." for label, words in facts.items() if words):
        yield line
    if own := [option for option in options if option not in shared]:
        yield _table(["Option", "Meaning"], own)


def cli():
    commands = list(_commands(helix, "helix"))
    uses = Counter(option for context, _ in commands for option in _options(context))
    shared = [option for option, count in uses.items() if count >= SHARED_BY]
    parts = [part for context, aliases in commands for part in _command(context, aliases, shared)]
    lead = "Results go to stdout, and all else to stderr. A refusal exits with 1, and wrong usage with 2."
    return _page("Commands", lead, "## Shared options", _table(["Option", "Meaning"], shared), *parts)


def _kinds(annotation):
    yield annotation
    for inner in get_args(annotation):
        yield from _kinds(inner)


def _is(kind, base):
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, base)


def _keys(section, prefix=""):
    for name, field in section.model_fields.items():
        if (key := field.alias or name) not in section.known_keys():
            continue
        meaning, group = field.description, None
        for kind in _kinds(field.annotation):
            if get_origin(kind) is Literal or _is(kind, Enum):
                meaning += f" One of {_code(get_args(kind) or kind)}."
            elif _is(kind, Section) and kind in OWN_TABLES:
                meaning += f" [Its keys](#{OWN_TABLES[kind].lower().replace(' ', '-')})."
            elif _is(kind, Section):
                group = kind
        yield f"`{prefix}{key}`", "required" if field.is_required() else _default(field.default), meaning
        if group:
            yield from _keys(group, f"{prefix}{key}{'[]' if field.default == () else ''}.")


def keys():
    parts = [
        part
        for section, title in OWN_TABLES.items()
        for part in (f"## {title}", _table(["Key", "Default", "Meaning"], _keys(section)))
    ]
    lead = "[The project file](../project-file.md) has an example, and says how a file is applied."
    return _page("Keys of the project file", lead, *parts)


def settings():
    rows = [
        (f"`HELIX_{name.upper()}`", _default(field.default), field.description)
        for name, field in Settings.model_fields.items()
    ]
    lead = (
        "`HELIX_HOME` holds the log, worktrees, transcripts and socket. It is `helix-orchestrator` in your\n"
        "data folder unless set, and belongs on a local disk. `HELIX_URL`, `HELIX_API_KEY` and `HELIX_ORG`\n"
        "are [the client's](../api.md), and the autopilot has\n"
        "[its own](../autopilot.md#flags-and-variables). The service and its workers read these."
    )
    return _page("Settings", lead, _table(["Variable", "Default", "Meaning"], rows))


def events():
    rows = [
        (
            f"`{name}`",
            _code(field.name for field in msgspec.structs.fields(kind)),
            (kind.__dict__.get("__doc__") or "").partition("\n\n")[0],
        )
        for name, kind in sorted(TYPES.items())
        if kind.__module__.startswith("events.")
    ]
    lead = "Each is a `type` in `helix events --json`, and its fields are the keys of `data`."
    return _page("Events", lead, _table(["Type", "Fields", "Meaning"], rows))


def _body(route, document):
    for content in route.get("requestBody", {}).get("content", {}).values():
        schema = content["schema"]
        for option in schema.get("anyOf", [schema]):
            named = document["components"]["schemas"].get(option.get("$ref", "").rpartition("/")[2], option)
            yield from named.get("properties", ())


def routes():
    document = socket_app(None).openapi()
    rows = [
        (
            f"`{method.upper()} {path}`",
            _code(p["name"] for p in route.get("parameters", ()) if p["in"] == "query"),
            _code(_body(route, document)),
            route.get("description", "").partition("\n\n")[0] or route["summary"].strip().capitalize(),
        )
        for path, methods in document["paths"].items()
        for method, route in methods.items()
    ]
    lead = "[The API's page](../api.md) covers keys, paging and errors. The OpenAPI document has the types."
    return _page("Routes", lead, _table(["Route", "Query", "Body", "Does"], rows))


def pages():
    return {FOLDER / f"{page.__name__}.md": page() for page in (cli, keys, settings, events, routes)}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text)
