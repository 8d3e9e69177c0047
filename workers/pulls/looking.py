"""One look at a pull request, or at a pushed branch whose forge is not known. It records nothing."""

from msgspec.structs import replace

from events.cards import LandingRejected
from events.pulls import CHECKS_RUNNING, MERGING, PullRequest
from events.values import Part
from orchestrator.domain.pulls import Sighting
from orchestrator.forges.interface import Comment, Forge
from orchestrator.git import proposals, remotes, wire
from orchestrator.git.merging import merge
from orchestrator.git.places import Place

TO_BE_MERGED = "a person is to merge it"
NOT_YET = "its checks have passed, but the forge will not merge it yet: it may need an approval"


def state_of(place: Place, pull: PullRequest) -> tuple[PullRequest, bool]:
    """As it now stands, and whether it may conflict with the base."""
    repository = place.repository
    if pull.number and (forge := wire.forge_of(place)):
        found = forge.pull(pull.number)
        if found.state == "merged":
            remotes.refresh(place)
            merged = _merged(place, pull, found.merge_commit or repository.tip(place.base))
            early = _was_merged_early(place, pull, found.head)
            return replace(merged, work=pull.earlier_work) if early else merged, False
        if found.state == "closed":
            return replace(pull, state="closed", detail=""), False
        # A forge hears of a push late, so git says where the branch is.
        head = pull.head if found.head == pull.head else wire.fetch(place, pull.branch) or pull.head
        return replace(pull, head=head), found.conflicts
    # The branch first: one that is deleted after its merge must not look closed.
    pushed = wire.fetch(place, pull.branch)
    remotes.refresh(place)
    if commit := proposals.merged_as(repository, pushed or pull.head, repository.tip(place.base)):
        return _merged(place, pull, commit), False
    return (replace(pull, head=pushed), True) if pushed else (replace(pull, state="closed", detail=""), False)


def look(place: Place, before: PullRequest, *, auto_merge: bool) -> Sighting:
    pull, may_conflict = state_of(place, before)
    if pull.state != "open":
        whole = pull.work and pull.work == before.work
        return Sighting(pull, outdated="" if whole else f"{pull.label} was merged before its last update")
    complaints = _conflicts(place, pull) if may_conflict else []
    forge = wire.forge_of(place) if pull.number else None
    if forge is None:
        return Sighting(replace(pull, detail=TO_BE_MERGED), tuple(complaints))
    return reviewed(forge, pull, before, complaints, auto_merge=auto_merge)


def reviewed(
    forge: Forge,
    pull: PullRequest,
    before: PullRequest,
    complaints: list[LandingRejected],
    *,
    auto_merge: bool,
) -> Sighting:
    """Adds the failed checks and the comments that no agent has had yet to `complaints`."""
    checks = forge.checks(pull.head)
    pull = replace(pull, checks=checks.state, checks_url=checks.failures[0].url if checks.failures else "")
    if checks.failures and pull.failed_head != pull.head:
        names = ", ".join(failure.name for failure in checks.failures)
        output = "\n\n".join(f"{each.name} {each.url}\n{each.output}".strip() for each in checks.failures)
        complaints.append(LandingRejected(f"Checks failed on {pull.label}: {names}", output))
        pull = replace(pull, failed_head=pull.head)
    if comments := [comment for comment in forge.comments(pull.number) if comment.id not in pull.heard]:
        output = "\n\n".join(map(_quoted, comments))
        complaints.append(LandingRejected(f"Reviewers commented on {pull.label}", output))
        pull = replace(pull, heard=(*pull.heard, *(comment.id for comment in comments)))
    obstacle = _obstacle(forge, pull, auto_merge=auto_merge)
    # Green on two looks running, since a quick check may pass before a slow one has announced itself.
    ready = not obstacle and not complaints and (before.head, before.checks) == (pull.head, "passed")
    detail = obstacle or MERGING
    return Sighting(replace(pull, detail=detail), tuple(complaints), ready)


def part_of(place: Place, pull: PullRequest) -> Part:
    """A rebase leaves a copy of each of the branch's commits, which keeps its author's time and subject."""
    repository = place.repository

    def marks(*revisions: str) -> list[str]:
        form = ("--no-merges", "--no-commit-header", "--format=%at %s")
        return repository.git("rev-list", *form, *revisions, accept=(0, 128)).text.splitlines()

    (parent,) = repository.resolve(f"{pull.merge_commit}^")
    own = set(marks(f"{pull.parent}..{pull.head}"))
    while parent and parent != pull.parent and own.intersection(marks(f"{parent}^!")):
        (parent,) = repository.resolve(f"{parent}^")
    fast_forward = pull.merge_commit == pull.head
    return Part(place.name, pull.merge_commit, parent if parent and not fast_forward else pull.parent)


def _was_merged_early(place: Place, pull: PullRequest, head: str) -> bool:
    """Before our last push. Gitea goes on moving a merged one's head, so the base's files must tell."""
    repository = place.repository
    if None in repository.resolve(f"{head}^{{commit}}", f"{pull.pushed}^{{commit}}"):
        return False
    ours = repository.is_ancestor(head, pull.pushed)
    return ours and not proposals.merged_as(repository, pull.pushed, repository.tip(place.base))


def _merged(place: Place, pull: PullRequest, commit: str) -> PullRequest:
    """An update that only takes something back leaves no change of its own to look for on the base."""
    repository, work = place.repository, pull.work
    needed = (f"{name}^{{commit}}" for name in (commit, pull.pushed, pull.earlier_pushed))
    if pull.earlier_pushed and None not in repository.resolve(*needed):
        updated = merge(repository, pull.pushed, commit, pull.earlier_pushed)
        if updated.clean and updated.tree != repository.tree_of(commit):
            work = pull.earlier_work
    return replace(pull, state="merged", work=work, merge_commit=commit, detail="")


def _conflicts(place: Place, pull: PullRequest) -> list[LandingRejected]:
    if pull.number:
        remotes.refresh(place)
    conflict = proposals.conflict_with(place.repository, pull.head, place.repository.tip(place.base))
    if conflict is None:
        return []
    return [
        LandingRejected(
            f"It conflicts with {place.label} in {', '.join(conflict.files[:20])}",
            conflict.detail,
            conflict=True,
        )
    ]


def _obstacle(forge: Forge, pull: PullRequest, *, auto_merge: bool) -> str:
    if pull.checks == "failed":
        return "its checks have failed, so a person is to rerun them, comment or merge"
    if pull.checks == "pending":
        return CHECKS_RUNNING
    if forge.changes_requested(pull.number):
        return "a reviewer has asked for changes, and is to look again"
    if not auto_merge:
        return TO_BE_MERGED
    return "no check has reported, and `auto_merge` needs one to pass" if pull.checks == "none" else ""


def _quoted(comment: Comment) -> str:
    where = f" on {comment.path}" + (f":{comment.line}" if comment.line else "") if comment.path else ""
    return f"{comment.author}{where}:\n{comment.text.strip()}"
