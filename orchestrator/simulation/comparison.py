"""What happened, beside what would have under other limits."""

from collections.abc import Mapping

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import replace

from events.config import Limits
from orchestrator.domain.times import span
from orchestrator.simulation.history import History
from orchestrator.simulation.measures import Figures
from orchestrator.simulation.simulator import Simulator


class Side(Struct, frozen=True):
    wip_limits: Limits
    workers: int
    figures: Figures | None
    """None if no card has finished."""


class Comparison(Struct, frozen=True):
    project_id: str
    project: str
    cards: int
    """Those that finished on both sides. The figures are of these alone."""
    cards_left_out: int
    recorded: Side
    simulated: Side
    assumptions: list[str]


def compare(db: sa.Connection, project_id: str, limits: Mapping[str, int], workers: int | None) -> Comparison:
    history = History(db, project_id)
    config, had = history.board.project(project_id).config, history.capacity.workers
    done = [card for card in history.board.cards.values() if history.meter.counts(card)]
    simulator = Simulator(history, limits, workers or had)
    if done:
        simulator.run()
    both = [card for card in done if simulator.meter.counts(simulator.board.card(card.id))]
    again = [simulator.board.card(card.id) for card in both]
    return Comparison(
        project_id=project_id,
        project=config.name,
        cards=len(both),
        cards_left_out=_cards_in(history) - len(both),
        recorded=Side(config.limits, had, history.meter.figures(both) if both else None),
        simulated=Side(
            replace(config.limits, **limits), workers or had, simulator.meter.figures(again) if both else None
        ),
        assumptions=_assumptions(history, len(done), len(done) - len(both)),
    )


def _cards_in(history: History) -> int:
    return sum(not card.errand for card in history.board.cards.values())


def _assumptions(history: History, done: int, stranded: int) -> list[str]:
    capacity = history.capacity
    changes = list(capacity.service)
    down_ms = sum(up - down for down, up in zip(changes[::2], changes[1::2], strict=False))
    said = [
        "Cards arrive when they did. Each run takes as long, and ends the same way, however many run at "
        "once: more parallel work brings no more conflicts or rate limits.",
        "People take as long at each gate as they did, whatever the hour or the length of their queue.",
        "Pauses and changes of settings keep their times; a pause still on at the log's end is lifted there. "
        "An agent's outage follows the run that met it.",
        f"The log shows workers only through their claims: at least {capacity.workers}, "
        "taken to be the number throughout.",
    ]
    if down_ms:
        said.append(
            f"For {span(down_ms / 1000)} a card was ready and nothing ran. That is taken as time with no "
            "service, keeps its place, and counts as waiting for a worker."
        )
    if any(card.ran_piloted for card in history.board.cards.values()):
        said.append(
            "The autopilot takes each card when it did, so a higher limit does not speed its work up. "
            "Its own stages, such as `check`, hold workers and are in no figure."
        )
    if capacity.taken:
        said.append("Other projects' runs hold workers when they did.")
    if unfinished := _cards_in(history) - done:
        said.append(
            f"Cards that are unfinished, or were closed with no run ({unfinished:,}), hold slots as far as "
            "the log goes, get no run that it lacks, and are in no figure."
        )
    if stranded:
        said.append(
            f"Cards that finished, but not in the simulation ({stranded:,}), are left out of both columns."
        )
    return said
