"""Finds the `helix` commands in shell text, and parses them with the real CLI, which runs nothing."""

import os
import re
import shlex
from unittest.mock import patch

import click

from orchestrator.cli.main import helix

_SUBSTITUTION = re.compile(r"\$\((helix [^()]*)\)")
_PLACEHOLDER = re.compile(r"[A-Z_]+|\$.*|.*….*")
_MENTION = re.compile(r"(?<![\w./=:@-])helix [a-z-]")
# The word before `helix` where that is a program, and not the name of a user or a database.
_BEFORE = re.compile(r"|\$|--|[;&|(]+|\w+=.*|do|then|exec|nohup|sudo")


def commands_in(text):
    """Each as its arguments."""
    for inner in _SUBSTITUTION.findall(text):
        yield from commands_in(inner)
    for line in filter(_MENTION.search, _SUBSTITUTION.sub("VALUE", text).replace("\\\n", " ").split("\n")):
        lexer = shlex.shlex(re.sub(r" \d>", " >", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = ["", *lexer, ";"]
        for at, word in enumerate(words):
            if word == "helix" and _BEFORE.fullmatch(words[at - 1]):
                end = next(n for n in range(at, len(words)) if re.fullmatch(r"[;&|<>()]+", words[n]))
                yield words[at + 1 : end]


def problem_with(arguments, *, whole):
    """Prose names commands and options without their values, so only a `whole` one must have them."""
    arguments = [word.strip("[]") for word in arguments]
    try:
        # Parsing `--org` sets a variable.
        with patch.dict(os.environ):
            _parse(helix, "helix", None, arguments)
    except click.exceptions.Exit:
        return None
    except click.UsageError as error:
        message = error.format_message()
        lacking = isinstance(error, click.MissingParameter | click.exceptions.NoArgsIsHelpError)
        if lacking or "requires an argument" in message:
            return message if whole else None
        stands_in = any(_PLACEHOLDER.fullmatch(word) and word in message for word in arguments)
        return None if stands_in and isinstance(error, click.BadParameter) else message
    return None


def _parse(command, name, parent, arguments):
    context = command.make_context(name, list(arguments), parent)
    if isinstance(command, click.Group):
        _, rest, _ = command.make_parser(context).parse_args(list(arguments))
        if rest:
            name, child, rest = command.resolve_command(context, rest)
            _parse(child, name, context, rest)
