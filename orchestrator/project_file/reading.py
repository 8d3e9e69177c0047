"""From the text of a project file to a project's settings and its tasks."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from events.config import Approvals, Budget, Delivery, Gate, Limits, ProjectConfig, Startup
from events.errors import HelixError
from orchestrator.autopilot.pricing import Unpriced, refuse_unpriced
from orchestrator.domain.bounds import PROJECT_FILE_BYTES
from orchestrator.domain.drafts import Draft
from orchestrator.project_file.agents import check_fallbacks, read_agents
from orchestrator.project_file.problems import Notices, Problem, quoted, suggestion
from orchestrator.project_file.repositories import read_repositories
from orchestrator.project_file.schema import ApprovalsSection, Document, SpecSection, StartupSection
from orchestrator.project_file.ssh import read_ssh
from orchestrator.project_file.tasks import read_tasks
from orchestrator.project_file.tree import Mapping, Quoted, parse

_START_WITH_INIT = "`helix init` writes one to start from"
_CUT_AT_HASH = re.compile(r"""[ -]*(title|description): +[^'"|>#\s][^#]* #\w""")


class ProjectFile(Struct, frozen=True):
    config: ProjectConfig
    tasks: tuple[Draft, ...]
    notices: tuple[str, ...]


def read_project_file(text: str, *, source: str, folder: Path, local_files: bool = True) -> ProjectFile:
    """`source` names the file in messages, and paths in it are relative to `folder`."""
    notices: Notices = []
    folder = folder.resolve()
    try:
        document = Document.read(_root(text), notices)
        spec = document.spec or SpecSection.read(Mapping(1), notices)
        config = _config(_name(document, spec), spec, folder, notices)
        _check_reviewer(spec, config)
        check_fallbacks(spec, config)
        for task in (task for task in spec.tasks if task.prompt_file and not local_files):
            raise Problem(task.line("prompt_file"), "this file may not read local files", "use `description`")
        tasks = read_tasks(spec.tasks, config, folder)
        _refuse_unpriced_budget(spec, config, tasks)
    except Problem as problem:
        raise HelixError(f"{source}:{problem.line}: {problem.message}", problem.hint) from None
    notices += _cut_at_hash(text, spec)
    return ProjectFile(config, tasks, tuple(f"{source}:{line}: {notice}" for line, notice in sorted(notices)))


def _root(text: str) -> Mapping:
    try:
        size = len(text.encode())
    except UnicodeEncodeError as error:
        line = text.count("\n", 0, error.start) + 1
        raise Problem(line, "the file is not UTF-8 text", "save it as UTF-8") from None
    if size > PROJECT_FILE_BYTES:
        raise Problem(
            1,
            f"the file is larger than {PROJECT_FILE_BYTES // 1_000_000} MB",
            "move long descriptions out with `prompt_file`, or apply the tasks in parts",
        )
    root = parse(text.removeprefix("\ufeff"))
    if root is None:
        raise Problem(1, "the file is empty", _START_WITH_INIT)
    if not isinstance(root, Mapping):
        raise Problem(1, "a project file has the keys `metadata` and `spec` at its top", _START_WITH_INIT)
    # Checked first, since another kind of file would be refused for keys that are right for it.
    if isinstance(kind := root.get("kind"), str) and kind.strip().lower() not in ("", "project"):
        raise Problem(
            root.line_of("kind"), f"cannot apply a file of kind {quoted(kind)}", "use `kind: Project`"
        )
    return root


def _name(document: Document, spec: SpecSection) -> str:
    if name := (document.metadata and document.metadata.name) or spec.name:
        return name
    raise Problem(document.line("metadata"), "the project has no name", "add `metadata: {name: my-project}`")


def _config(name: str, spec: SpecSection, folder: Path, notices: Notices) -> ProjectConfig:
    if spec.name not in ("", name):
        notices.append((spec.line("name"), "`spec.name` is ignored, since `metadata.name` is set"))
    limits = spec.kanban.wip_limits if spec.kanban else None
    default = ProjectConfig(name)
    return replace(
        default,
        description=spec.description,
        guidelines=spec.guidelines,
        technologies=spec.technologies,
        repositories=read_repositories(spec, folder),
        ssh=read_ssh(spec),
        agents=read_agents(spec, folder, notices) or default.agents,
        startup=_startup(spec.startup, notices) if spec.startup else Startup(),
        auto_start=spec.auto_start_backlog_tasks,
        limits=Limits(**limits.model_dump(exclude={"written"})) if limits else Limits(),
        approvals=_approvals(spec.approvals) if spec.approvals else Approvals(),
        budget=Budget(**spec.budget.model_dump(exclude={"written"})) if spec.budget else Budget(),
        delivery=Delivery(spec.landing),
        auto_merge=spec.auto_merge,
        copied=spec.worktree.copied if spec.worktree else (),
        verify=_verify(spec),
        verify_timeout_seconds=spec.verify_timeout_seconds or default.verify_timeout_seconds,
    )


def _startup(startup: StartupSection, notices: Notices) -> Startup:
    if startup.script and startup.start:
        notices.append((startup.line("start"), "`start` is ignored, since `script` is set"))
    return Startup(startup.install, startup.script or startup.start, startup.wait_seconds)


def _approvals(approvals: ApprovalsSection) -> Approvals:
    gates = {"spec": approvals.spec, "implementation": approvals.implementation}
    chosen = {stage: Gate(gate) for stage, gate in gates.items() if gate}
    return Approvals(chosen.get("spec"), chosen.get("implementation"), approvals.reviewer)


def _check_reviewer(spec: SpecSection, config: ProjectConfig) -> None:
    name = config.approvals.reviewer
    if config.agent(name) is None:
        hint = suggestion(name, config.agent_names) or f"use one of: {', '.join(config.agent_names)}"
        raise Problem(spec.line("approvals", "reviewer"), f"there is no agent {quoted(name)} to review", hint)


def _verify(spec: SpecSection) -> str | None:
    written = spec.written.get("verify")
    if written is None:
        return None
    keyword = written.lower() if isinstance(written, str) and not isinstance(written, Quoted) else ""
    if keyword in ("false", "no", "off"):
        return ""
    # As a command, `yes` would print until the time limit.
    if keyword in ("yes", "on"):
        raise Problem(
            spec.line("verify"),
            f"`verify` is a shell command, not {quoted(spec.verify)}",
            "give the command, or leave the key out for the usual check of each stack",
        )
    return "true" if keyword == "true" else spec.verify


def _cut_at_hash(text: str, spec: SpecSection) -> Notices:
    """YAML reads `title: Fix #12` as `Fix`."""
    lines = {task.line(key) for task in spec.tasks for key in ("title", "description")}
    return [
        (number, f"` #` starts a comment, so the {cut[1]} ends there; put it in quotes to keep the rest")
        for number, line in enumerate(text.split("\n"), 1)
        if number in lines and (cut := _CUT_AT_HASH.match(line))
    ]


def _refuse_unpriced_budget(spec: SpecSection, config: ProjectConfig, tasks: tuple[Draft, ...]) -> None:
    names = [*(agent.name for agent in config.agents), *(task.agent for task in tasks)]
    try:
        refuse_unpriced(config, names, "an agent of this project")
        refuse_unpriced(config, [config.approvals.reviewer], "the reviewer")
    except Unpriced as error:
        raise Problem(spec.line("budget"), error.message, error.hint or "") from None
