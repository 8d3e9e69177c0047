"""The tasks of a project file, as drafts of cards."""

from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from events.config import ProjectConfig
from orchestrator.domain.bounds import TEXT_CHARACTERS
from orchestrator.domain.drafts import Draft
from orchestrator.project_file.paths import absolute
from orchestrator.project_file.problems import Problem, quoted, suggestion
from orchestrator.project_file.schema import TaskSection
from orchestrator.project_file.tree import MAX_CHARACTERS

CYCLE_NAMES_SHOWN = 6


def read_tasks(tasks: tuple[TaskSection, ...], config: ProjectConfig, folder: Path) -> tuple[Draft, ...]:
    names = _Names(tasks)
    drafts = []
    characters = 0
    for task in tasks:
        description = _description(task, folder)
        characters += len(description)
        if characters > MAX_CHARACTERS:
            raise Problem(
                task.line(),
                f"the tasks' descriptions come to more than {MAX_CHARACTERS:,} characters",
                "apply the tasks in parts",
            )
        drafts.append(
            Draft(
                title=task.title,
                description=description,
                key=task.key,
                priority=task.priority,
                type=task.type or "task",
                labels=task.labels,
                just_do_it=task.just_do_it,
                agent=_agent(task, config),
                depends_on=names.dependencies(task),
            )
        )
    _refuse_cycles(drafts, names.by_identity)
    return tuple(drafts)


def _identity(task: TaskSection | Draft) -> str:
    return task.key or task.title


class _Names:
    """Tasks by what the file may call them."""

    def __init__(self, tasks: tuple[TaskSection, ...]) -> None:
        self.by_identity: dict[str, TaskSection] = {}
        self.by_title: dict[str, list[TaskSection]] = {}
        for task in tasks:
            self.add(task)

    def add(self, task: TaskSection) -> None:
        if not task.title:
            raise Problem(task.line("title"), "`title` is missing or empty", "add `title: …`")
        namesakes = self.by_title.setdefault(task.title, [])
        if namesakes and not (task.key and namesakes[0].key):
            raise Problem(
                task.line("title"),
                f"the task on line {namesakes[0].line()} is also titled {quoted(task.title)}",
                "change one title, or give both tasks a `key`",
            )
        if other := self.by_identity.get(_identity(task)):
            raise Problem(
                task.line("key"),
                f"{quoted(_identity(task))} already names the task on line {other.line()}",
                "give each task its own `key`",
            )
        namesakes.append(task)
        self.by_identity[_identity(task)] = task

    def dependencies(self, task: TaskSection) -> tuple[str, ...]:
        targets = (self.target(task, index) for index, name in enumerate(task.depends_on) if name)
        return tuple(dict.fromkeys(map(_identity, targets)))

    def target(self, task: TaskSection, index: int) -> TaskSection:
        name, line = task.depends_on[index], task.line("depends_on", index)
        found = [self.by_identity[name]] if name in self.by_identity else self.by_title.get(name, [])
        if not found:
            hint = suggestion(name, [*self.by_identity, *self.by_title]) or "name a task of this file"
            if "," in name:
                hint = f"write several as a list, such as [a, b]. Otherwise, {hint}"
            raise Problem(line, f"no task in this file has the key or title {quoted(name)}", hint)
        if len(found) > 1:
            raise Problem(line, f"{len(found)} tasks are titled {quoted(name)}", "name one by its `key`")
        if found[0] is task:
            raise Problem(line, "a task cannot depend on itself", f"remove {quoted(name)} from `depends_on`")
        return found[0]


def _refuse_cycles(drafts: list[Draft], tasks: dict[str, TaskSection]) -> None:
    try:
        TopologicalSorter({_identity(draft): draft.depends_on for draft in drafts}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        shown = [quoted(name) for name in cycle[:CYCLE_NAMES_SHOWN]]
        if len(cycle) > CYCLE_NAMES_SHOWN:
            shown[-1] = f"… → {shown[0]}"
        raise Problem(
            tasks[cycle[0]].line("depends_on"),
            f"circular dependency detected: {' → '.join(shown)}",
            "remove one of these dependencies",
        ) from None


def _agent(task: TaskSection, config: ProjectConfig) -> str:
    if config.agent(task.agent) is None:
        known = config.agent_names
        raise Problem(
            task.line("agent"),
            f"no agent is named {quoted(task.agent)}",
            suggestion(task.agent, known)
            or f"declare it under `spec.agents`, or use one of: {', '.join(known)}",
        )
    return task.agent


def _description(task: TaskSection, folder: Path) -> str:
    if not task.prompt_file:
        return task.description
    line = task.line("prompt_file")
    prompt = _read_prompt(Path(absolute(task.prompt_file, folder)), line)
    description = f"{task.description}\n\n{prompt}".strip()
    if max(len(prompt), len(description)) > TEXT_CHARACTERS:
        raise Problem(
            line,
            f"with `prompt_file`, the description is longer than {TEXT_CHARACTERS:,} characters",
            "shorten it, or commit the long part to the repository and refer to it",
        )
    return description


def _read_prompt(path: Path, line: int) -> str:
    try:
        # Opening a pipe would wait for ever.
        if not path.is_file():
            raise Problem(line, f"there is no file at {path}", "paths are relative to the project file")
        with path.open(encoding="utf-8-sig") as file:
            prompt = file.read(TEXT_CHARACTERS + 1)
    except OSError as error:
        raise Problem(line, f"cannot read {path}: {error.strerror}", "check the path and its mode") from None
    except UnicodeDecodeError:
        raise Problem(line, f"{path} is not UTF-8 text", "save it as UTF-8") from None
    if "\0" in prompt:
        raise Problem(line, f"{path} holds a NUL character", "save it as UTF-8 text")
    return prompt
