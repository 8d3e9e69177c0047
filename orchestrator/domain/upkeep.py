"""The cards that Helix files to keep an integration branch mergeable, and when a person must step in."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from events import cards
from events.pulls import UPKEEP, Integration
from events.values import Branching, Part, Priority
from orchestrator.domain import bounds, commands
from orchestrator.domain.actors import AUTOPILOT, SERVICE
from orchestrator.domain.card import Card
from orchestrator.domain.decision import Decision
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card
from orchestrator.domain.project import Project
from orchestrator.domain.pulls import in_one
from orchestrator.domain.waits import Cause

KINDS = ("fault", "lag", "pull")
MOST_ANSWERS = 8
"""A reviewer that is a program may comment on every push, and so on every answer."""


class Lag(Struct, frozen=True):
    """Why the base cannot be merged into the branch. Each of `parts` is what a base has gained."""

    rejection: cards.LandingRejected
    parts: tuple[Part, ...]
    bases: tuple[str, ...]
    red_base: bool = False


class Need(Struct, frozen=True):
    kind: str
    cause: Cause
    reason: str
    advice: str


def file_merge(
    decision: Decision, project: Project, branch: Integration, lag: Lag, branching: Branching | None
) -> Card | None:
    """Its work is the base's commits, sent back for a repair. None if these have had their card."""
    key = f"{UPKEEP}:{branch.name}:{'+'.join(base[:12] for base in lag.bases)}"
    if lag.red_base or decision.board.keyed(project.id, key):
        return None
    title = f"Merge {branch.follows} into {branch.name}"
    description = (
        f"{branch.name} holds finished cards that {branch.follows} does not have yet, and "
        f"{branch.follows} has gained commits of its own. Your worktree holds the merge of the two. "
        "Make it whole, so that the work of both sides survives, and change nothing else."
    )
    card = _file(decision, project, branch, title, description, branching, key)
    work = cards.WorkSubmitted(lag.parts[0].commit, lag.parts[0].parent, title, parts=lag.parts)
    decision.record(card, [work, lag.rejection], SERVICE, decision.last)
    return card


def file_answer(
    decision: Decision,
    project: Project,
    branch: Integration,
    complaints: Sequence[cards.LandingRejected],
    branching: Branching | None,
) -> Card:
    whole = in_one(complaints)
    description = (
        f"{whole.problem}. It proposes {branch.name}, from which your worktree is cut, for "
        f"{branch.follows}. Mend what is reported below. If it asks for nothing, or no change to the files "
        f"could help, change nothing and say why.\n\n{whole.output}"
    )
    title = (
        f"Answer pull request #{branch.pull.number}: {whole.problem.replace(f' on {branch.pull.label}', '')}"
    )
    return _file(decision, project, branch, title, description, branching)


def answers_in_a_row(on_it: Sequence[Card]) -> int:
    """Since the last card that somebody asked for. Only the cards that merge the base have a key."""
    return sum(not card.key for card in takewhile(lambda card: card.type == UPKEEP, reversed(on_it)))


def needs_another_pull(branch: Integration, ended: int, on_it: Sequence[Card]) -> bool:
    """The head of the one that has `ended` cannot tell, since Gitea goes on moving that with the branch."""
    pull = branch.pull
    if pull.number != ended:
        return True
    if pull.state == "closed":
        since = takewhile(lambda card: card.id != branch.last_card, reversed(on_it))
        return any(card.type != UPKEEP for card in since)
    # It may have been merged since the cards were counted, so the next look decides.
    return pull.state == "merged"


def call_off(decision: Decision, card: Card) -> bool:
    """For a merge that has come about some other way. A run is left to end first."""
    if card.run:
        return False
    if not card.done:
        notice = cards.NoticePosted("The branch has caught up with its base, so this card is not needed")
        decision.record(card, [notice, cards.CardClosed()], SERVICE)
    return True


def _file(
    decision: Decision,
    project: Project,
    branch: Integration,
    title: str,
    description: str,
    branching: Branching | None,
    key: str = "",
) -> Card:
    draft = Draft(
        bounds.cut(title, bounds.TITLE_CHARACTERS),
        bounds.cut(description),
        key,
        Priority.HIGH,
        UPKEEP,
        just_do_it=True,
        branching=branching,
    )
    card = add_card(decision, project, draft, SERVICE)
    # What the autopilot built is mended at its expense, so not after its run has ended.
    piloted = branch.last_card and decision.board.card(branch.last_card).ran_piloted
    starter = AUTOPILOT if piloted else SERVICE
    decision.record(card, commands.start(card, project, now=True), starter, decision.last)
    return card


def standing(branch: Integration) -> str:
    pull = branch.pull
    if branch.fault:
        return f"{branch.label} is not up to date: {branch.fault}"
    if branch.lag:
        return f"{branch.label} does not follow {branch.follows}. {branch.lag}"
    if pull.state == "closed":
        return f"{branch.label} has not reached {branch.follows}: its {pull.label} was closed unmerged"
    by = f" by {pull.label}" if pull.number else ""
    return f"{branch.label} waits to be merged into {branch.follows}{by}: {pull.detail}"


def need_of(branch: Integration) -> Need | None:
    """A card that is mending it speaks for itself, if it comes to need a person."""
    reason, pull = standing(branch), branch.pull
    if branch.fault:
        return Need("fault", Cause.PULL_REQUEST, reason, "Restore access to the remote, if that lasts.")
    if branch.red_base:
        advice = f"Mend {branch.follows}, or change `verify`. The branch then follows by itself."
        return Need("lag", Cause.RED_BASE, reason, advice)
    if branch.lag and not branch.merge_card:
        advice = f"Merge {branch.follows} into {branch.name} by hand, and push it."
        return Need("lag", Cause.PULL_REQUEST, reason, advice)
    if branch.lag or branch.answer_card:
        return None
    if pull.state == "closed":
        advice = f"Reopen it, or wait: the next card to land on {branch.name} opens another."
        return Need("pull", Cause.PULL_REQUEST, reason, advice)
    advice = "Review and merge it there."
    return Need("pull", Cause.PULL_REQUEST, reason, advice) if pull.needs_a_person else None


def holding(project: Project, card: Card) -> Iterator[Integration]:
    """The branches on which a landed card still waits to reach the base."""
    if not card.landed:
        return
    own_base = card.branching.base if card.branching else ""
    changed = {part.repository for part in card.landed.parts if part.moves}
    for branch in project.integrations:
        on_it = branch.cards and (card.done_at or 0) >= branch.oldest_at and branch.repository in changed
        if on_it and branch.own_base == (
            own_base if branch.repository == card.landed.parts[0].repository else ""
        ):
            yield branch
