"""`board create`. The card waits for a person, whatever column it is put in."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from events.config import Runtime
from events.errors import HelixError
from events.in_card import CardHandedIn
from events.values import Branching
from orchestrator.domain import in_card
from orchestrator.domain.card import Card
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import MOST_PROPOSALS, add_card
from orchestrator.domain.project import Project
from orchestrator.git.places import INTEGRATION
from orchestrator.git.process import GitError
from orchestrator.git.refs import branches, free_branch
from orchestrator.git.repository import checked_ref_name, open_repository
from orchestrator.git.specs import SPECS_BRANCH
from orchestrator.operations.in_card_asking import Asking
from orchestrator.operations.in_card_reading import host_of
from orchestrator.operations.naming import find_agent

BRANCH_CHARACTERS = 200


def create(asking: Asking) -> str:
    engine, caller, options = asking.engine, asking.caller, asking.command.options
    with engine.read() as board:
        own, home, project = asking.own_card(board), asking.home(board), asking.workspace(board)
    column, title = (
        in_card.column_named(asking.command.operands[0]),
        in_card.clean_title(asking.command.operands[1]),
    )
    if not caller.attended and engine.pulses.get(own.id, caller.session).created >= MOST_PROPOSALS:
        raise HelixError(f"one run may create {MOST_PROPOSALS} cards")
    wanted = options.get("--agent")
    draft = Draft(
        title,
        asking.request.text.rstrip(),
        agent=_agent_called(project, wanted) if wanted else _inherited(project, own, home),
        branching=Branching(name=_branch(project, title, options.get("--branch")))
        if "--worktree" in options
        else None,
    )
    with engine.write() as transaction:
        actor = asking.actor(transaction.board)
        card = add_card(transaction, transaction.board.project(project.id), draft, actor, proposed=True)
        events = [CardHandedIn(own.id, project.id != home.id), *in_card.move(card, column)]
        transaction.record(card, events, actor, transaction.last)
    # The card is there, and a refusal now would have it created twice.
    with suppress(OSError):
        engine.pulses.change(own.id, caller.session, lambda pulse: replace(pulse, created=pulse.created + 1))
    return f"{card.id} {in_card.one_line(project.config.name)}\n"


def _agent_called(project: Project, word: str) -> str:
    """The project's agent of that name, or else of that make. Any card can be opened in a shell."""
    config = project.config
    if config.agent(word):
        return find_agent(project, word)
    if word == "shell":
        return ""
    raise HelixError(f"{config.name} has no agent {word}; its agents are: {', '.join(config.agent_names)}")


def _inherited(project: Project, own: Card, home: Project) -> str:
    """The caller's agent, or its like in another project. Failing that, the project's default."""
    agent = home.config.agent(own.run.agent if own.run else own.agent)
    if agent is None or agent.runtime is Runtime.COMMAND:
        return ""
    for name in (agent.name, *project.config.agent_names):
        if (other := project.config.agent(name)) and other.runtime is agent.runtime:
            with suppress(HelixError):
                return find_agent(project, other.name)
    return ""


def _branch(project: Project, title: str, asked: str | None) -> str:
    """If the name is taken by the time that the worktree is made, it gains a number then."""
    config = project.config
    if host_of(project):
        raise HelixError(f"{config.name} is an SSH workspace")
    if not config.repositories:
        raise HelixError(f"{config.name} is not in a git repository")
    taken = {SPECS_BRANCH, INTEGRATION}
    for repository in config.repositories:
        taken.add(repository.branch)
        try:
            # A worker on another host has no copy of it.
            if Path(repository.url).exists():
                taken.update(branches(open_repository(repository.url)))
        except GitError:
            raise HelixError(f"{repository.url} is not in a git repository") from None
    if asked is None:
        return free_branch(f"helix/{in_card.branch_slug(title)}", taken)
    if len(asked) > BRANCH_CHARACTERS:
        raise HelixError("Branch name is too long")
    if not _is_valid(asked):
        raise HelixError("Not a valid branch name")
    if free_branch(asked, taken) != asked:
        blocks = (name for name in sorted(taken) if free_branch(asked, [name]) != asked)
        raise HelixError(f"a branch named '{next(blocks, asked)}' already exists")
    return asked


def _is_valid(branch: str) -> bool:
    """One that git would take for another ref, such as `refs/heads/main`, is not."""
    try:
        checked_ref_name(branch)
    except GitError:
        return False
    return (
        branch == in_card.one_line(branch)
        and branch not in ("", "HEAD", "@")
        and not branch.startswith(("-", "refs/"))
    )
