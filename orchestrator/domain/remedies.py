"""What would move a waiting card, where the card's own state is enough to tell."""

from msgspec import Struct

from orchestrator.domain.card import Card
from orchestrator.domain.commands import approve_command
from orchestrator.domain.waits import Cause


class Remedy(Struct, frozen=True):
    advice: str
    command: str | None = None
    needs_a_person: bool = True


SERVE = Remedy("Start the service.", "helix serve")
BY_ITSELF = Remedy("It moves by itself.", needs_a_person=False)


def remedy_for(card: Card, cause: Cause) -> Remedy:
    start, resume = f"helix spectask start {card.id}", f"helix resume --project {card.project_id}"
    match cause:
        case Cause.RED_BASE:
            advice = (
                f"Read `helix logs {card.number}`. Mend the base, by hand or with a card started with --now, "
                "or change `verify`: it then lands by itself. If the cause lay outside the repository:"
            )
            return Remedy(advice, start)
        case Cause.NO_SERVICE:
            return SERVE
        case Cause.NO_HOST:
            return Remedy("Start a `helix worker`, or give one what it lacks. To list them:", "helix workers")
        case Cause.NO_STORE:
            return Remedy("Free some disk, or close the program that locks the log. It then moves by itself.")
        case Cause.NO_REDIS:
            return Remedy(
                "Bring Redis back, and it moves by itself. To check the connection:", "helix doctor"
            )
        case Cause.GATE:
            look = "diff" if card.work else "get"
            return Remedy(f"Read it with `helix spectask {look} {card.number}`, then:", approve_command(card))
        case Cause.QUESTION:
            advice = f"Read all of it with `helix spectask get {card.number}`, then answer:"
            return Remedy(advice, f'helix spectask comment {card.id} "YOUR ANSWER"')
        case Cause.TAKEN_OVER:
            return Remedy("It goes on when they leave. If they are gone and it stays so, open it and leave.")
        case Cause.BY_HAND:
            return Remedy("Work on it there.", f"helix spectask open {card.id}")
        case Cause.FAILED:
            return Remedy(f"Read `helix logs {card.number}`, mend the cause, then:", start)
        case Cause.HELD | Cause.NOT_STARTED if not card.hold and (card.tracking or card.released):
            return Remedy("The autopilot takes it. In its repository:", "helix run")
        case Cause.HELD | Cause.NOT_STARTED:
            return Remedy("Start it.", start)
        case Cause.ARCHIVED if card.deleted:
            return Remedy(
                "It cannot come back. Drop the dependency with `helix spectask update --depends-on`."
            )
        case Cause.ARCHIVED:
            return Remedy("Put it back on the board.", f"helix spectask archive {card.id} --undo")
        case Cause.PAUSED:
            return Remedy("Resume the project.", resume)
        case Cause.AGENT_PAUSED:
            return Remedy("It resumes when a trial run succeeds. Once the cause is mended:", resume)
        case Cause.RATE_LIMIT:
            return Remedy("It resumes by itself. To try now:", resume, needs_a_person=False)
        case Cause.RETRY:
            again = f"helix spectask stop {card.id} && {start}"
            return Remedy("It is retried by itself. To try now, with fresh attempts:", again, False)
        case Cause.REVIEW | Cause.LANDING_LANE:
            advice = "It begins once the lane is below its limit. To begin it regardless:"
            return Remedy(advice, f"{start} --now", needs_a_person=False)
        case Cause.BUDGET:
            return Remedy("Raise `budget` in the project file, and apply it again.")
        case Cause.CHECKOUT:
            return Remedy("Commit, stash or move what is in the way. It then lands by itself.")
        case Cause.PULL_REQUEST if not card.pulls or any(pull.needs_a_person for pull in card.pulls):
            return Remedy("Review and merge it there. The card is then done.")
        case Cause.CONFIGURATION:
            return Remedy("Add what is missing to the project file, and apply it again.")
    return BY_ITSELF


def free_a_slot(holder: Card) -> Remedy:
    advice = f"It starts when a run ends. To make room now, keeping the work of #{holder.number}:"
    return Remedy(advice, f"helix spectask stop {holder.id}", needs_a_person=False)
