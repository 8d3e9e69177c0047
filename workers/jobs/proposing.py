"""The landing run of a project with pull requests: merge, verify, push, and open or update each one."""

from msgspec.structs import replace

from events import cards
from events.pulls import CHECKS_DUE, PullRequest, WorkProposed
from events.values import Outcome, Part
from orchestrator.domain.naming import branch_name
from orchestrator.domain.pulls import changed, landed
from orchestrator.domain.runs import Ending
from orchestrator.git import proposals, wire
from orchestrator.git.landing import AlreadyThere, Candidate, Conflict
from orchestrator.git.places import Place, tips_of
from orchestrator.git.refs import free_branch
from workers.jobs.batch import works_of
from workers.jobs.context import Job
from workers.jobs.landing import after_a_red_verify, sent_back
from workers.jobs.verify import verify
from workers.pulls.looking import TO_BE_MERGED, part_of, state_of
from workers.pulls.text import card_body
from workers.pulls.withdrawing import withdraw


def propose(job: Job) -> Ending:
    card = job.card
    assert card.work
    withdraw(job.engine, card, job.config)
    works = works_of(job.places, card, card.work)
    settled: dict[Place, Part] = {}
    due: dict[Place, tuple[PullRequest, Candidate]] = {}
    for place in job.places:
        pull, work = _pull_in(job, place), works.get(place)
        tip = place.repository.tip(place.base)
        settled[place] = part_of(place, pull) if pull.state == "merged" else Part(place.name, tip, tip)
        if not work or (pull.state == "merged" and pull.work == work.commit):
            continue
        unmerged = work
        if pull.state == "merged":
            job.note(cards.NoticePosted(f"Its {pull.label} was merged without the card's latest work"))
            unmerged = replace(work, parent=pull.work or work.parent)
            pull = PullRequest(place.name, "", place.base)
        head = wire.fetch(place, pull.branch) if pull.branch else None
        message = card.work.message if head is None else f"Update: {card.work.message}"
        match proposals.prepare(place.repository, tip, unmerged, pull, head, message, card.id):
            case Conflict(files, detail):
                rivals = place.label + (f", or with what was pushed to {pull.branch}," if head else "")
                return sent_back(
                    job, f"It conflicts with {rivals} in {', '.join(files[:20])}", detail, conflict=True
                )
            case AlreadyThere():
                _close_needless(job, place, pull, work, tip)
            case Candidate() as candidate:
                due[place] = (pull, candidate)
    if not due:
        return job.ending(Outcome.SUCCEEDED, "The base has all of its work", landed(list(settled.values())))
    commits = (due[place][1].commit if place in due else "" for place in job.places)
    if (result := verify(job, *commits)).problem:
        tips = tips_of(job.places)
        return after_a_red_verify(job, result, tips, tips[0])
    labels = [_publish(job, place, *due[place], works[place]).label for place in due]
    detail = f"In {' and '.join(labels)}"
    return job.ending(Outcome.SUCCEEDED, detail, WorkProposed(detail))


def bring_in_pushed_commits(job: Job) -> None:
    """Before a repair, so that the agent sees what the checks and the reviewers saw."""
    for place in job.places:
        pull = job.card.pull_in(place.name)
        if place.remote and pull and pull.state != "merged" and (head := wire.fetch(place, pull.branch)):
            proposals.bring_in(place.worktree(job.worktrees_root), place.base, head, pull)


def _pull_in(job: Job, place: Place) -> PullRequest:
    pull = job.card.pull_in(place.name)
    if pull is None:
        return PullRequest(place.name, "", place.base)
    now = pull
    if pull.state == "pending" and pull.pushed and (forge := wire.forge_of(place)):
        # A crash may have come between opening it and saying so.
        found = forge.find_pull(pull.branch, place.base)
        if found and (found.state == "open" or found.head == pull.pushed):
            now = replace(pull, state="open", number=found.number, url=found.url)
    if now.state in ("open", "closed"):
        now = state_of(place, now)[0]
    if now != pull:
        job.note(changed(now))
    return now


def _close_needless(job: Job, place: Place, pull: PullRequest, work: Part, tip: str) -> None:
    if pull.state == "open" and pull.number and (forge := wire.forge_of(place)):
        forge.close_pull(pull.number)
    if pull.branch:
        job.note(changed(replace(pull, state="merged", work=work.commit, merge_commit=tip, detail="")))


def _publish(job: Job, place: Place, pull: PullRequest, candidate: Candidate, work: Part) -> PullRequest:
    """The branch's name is in the log before the push, so every try finds the same pull request."""
    card, forge = job.card, wire.forge_of(place)
    if not pull.branch:
        taken = {*wire.branches(place), *(old.branch for old in (*card.pulls, *card.stale_pulls))}
        pull = replace(pull, branch=free_branch(card.branch or branch_name(card), taken))
        job.note(changed(pull))
    wire.push(place, candidate.commit, pull.branch)
    if pull.pushed != candidate.commit:
        pull = replace(pull, earlier_work=pull.work, earlier_pushed=pull.pushed)
    checks = pull.checks if pull.head == candidate.commit else ""
    pull = replace(
        pull, work=work.commit, pushed=candidate.commit, head=candidate.commit, parent=candidate.parent
    )
    if pull.state == "closed":
        pull = replace(pull, state="pending", number=0, url="", failed_head="")
    pull = replace(pull, checks=checks, checks_url="", detail="")
    job.note(changed(pull))
    if forge:
        body = card_body(card, place, job.engine.clock())
        if pull.number:
            forge.update_pull(pull.number, card.name, body)
        else:
            opened = forge.open_pull(pull.branch, place.base, card.name, body)
            pull = replace(pull, number=opened.number, url=opened.url)
    detail = CHECKS_DUE if forge and job.config.auto_merge else TO_BE_MERGED
    pull = replace(pull, state="open", detail=detail)
    job.note(changed(pull))
    return pull
