"""The command line of `board`. The program checks it for its user, and Helix again, trusting nothing."""

AGENTS = ("claude", "codex", "gemini", "opencode", "pi", "shell")
ACTIVITIES = ("working", "waiting", "question", "none")
ARGUMENT_BYTES = 8 << 10
REQUEST_BYTES = 512 << 10
DESCRIPTION_CHARACTERS = 100_000
TOO_LONG = "request too long"
LONG_DESCRIPTION = f"Description is longer than {DESCRIPTION_CHARACTERS:,} characters"

USAGE = f"""\
usage: board workspaces [--json]
       board list [--workspace <workspace>] [--json]
       board create [--workspace <workspace>] [--agent <agent>]
                    [--description-file <file>|-] [--worktree [--branch <name>]]
                    <column> <title>
       board rename [--workspace <workspace>] <card> <title>
       board move [--workspace <workspace>] <card> <column>
       board description [--workspace <workspace>] <card>
       board describe [--workspace <workspace>] <card> <file>|-
       board status [--workspace <workspace>] <card> <text>
       board activity <card> {"|".join(ACTIVITIES)}
       board session <card> <session-id>
       board setup <card> ok|failed
       board help

<card>       . for this card, a card's id, or its exact title
<column>     Backlog, In Progress, Review, Done
<workspace>  a Helix project's id or name
<agent>      {", ".join(AGENTS)}

Options go anywhere, each at most once. -- ends them.
"""

_FLAGS = ("--json", "--worktree")
_VERBS = {
    "workspaces": (0, ("--json",)),
    "list": (0, ("--workspace", "--json")),
    "create": (2, ("--workspace", "--agent", "--description-file", "--worktree", "--branch")),
    "rename": (2, ("--workspace",)),
    "move": (2, ("--workspace",)),
    "description": (1, ("--workspace",)),
    "describe": (2, ("--workspace",)),
    "status": (2, ("--workspace",)),
    "activity": (2, ()),
    "session": (2, ()),
    "setup": (2, ()),
    "usage": (2, ()),
    "hook": (0, ()),
    "help": (0, ()),
}
"""How many operands each takes, and which options."""


class Misuse(Exception):
    """It is answered with the usage, and exit code 2."""


class Command:
    def __init__(self, verb: str, operands: list[str], options: dict[str, str]) -> None:
        self.verb = verb
        self.operands = operands
        self.options = options

    @property
    def description_file(self) -> str | None:
        return self.operands[1] if self.verb == "describe" else self.options.get("--description-file")


def parse(argv: list[str]) -> Command:
    operands: list[str] = []
    options: dict[str, str] = {}
    words = iter(argv)
    for word in words:
        if word == "--":
            operands += words
        elif word == "--help" or (word == "-h" and not operands):
            return Command("help", [], {})
        elif not word.startswith("--") or " " in word:
            operands.append(word)
        elif word in options or (value := "" if word in _FLAGS else next(words, None)) is None:
            raise Misuse
        else:
            options[word] = value
    verb, *operands = operands or ["help"]
    count, known = _VERBS.get(verb, (-1, ()))
    command = Command(verb, operands, options)
    if len(operands) != count or any(option not in known for option in options) or not _is_sound(command):
        raise Misuse
    return command


def is_too_long(argv: list[str]) -> bool:
    return any(len(word.encode(errors="replace")) > ARGUMENT_BYTES for word in argv)


def is_uuid(text: str) -> bool:
    groups = text.split("-")
    digits = set("".join(groups).lower())
    return [len(group) for group in groups] == [8, 4, 4, 4, 12] and digits <= set("0123456789abcdef")


def _is_sound(command: Command) -> bool:
    options = command.options
    match command.verb:
        case "create":
            branch_has_a_tree = "--branch" not in options or "--worktree" in options
            return branch_has_a_tree and options.get("--agent", AGENTS[0]) in AGENTS
        case "activity":
            return command.operands[1] in ACTIVITIES
        case "session":
            return is_uuid(command.operands[1])
        case "setup":
            return command.operands[1] in ("ok", "failed")
    return True
