"""Reading what a card's runs wrote, a piece at a time."""

import codecs
import io
from contextlib import suppress
from typing import Annotated, BinaryIO

from msgspec import Meta

from events import cards, log
from events.errors import HelixError, NotFound
from orchestrator.domain.card import Card
from orchestrator.domain.times import stamp
from orchestrator.operations.homes import need_the_services_home
from orchestrator.operations.naming import find_card
from orchestrator.operations.pruned import why_pruned
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.transcript_pages import Page, page_of
from orchestrator.operations.views import Json, usage_view, wait_now

PIECE_BYTES = 1 << 20

Offset = Annotated[int, Meta(ge=0)]


@shared
def runs(call: Call, card: str) -> Json:
    """The card's runs, oldest first, and why no run is under way if none is."""
    found_runs: dict[str, Json] = {}
    with call.engine.read() as board:
        found = find_card(board, card)
        wait = wait_now(board, found, call.engine.trouble())
        for recorded in log.read(board.db, stream=found.id, types=["RunDispatched", "RunEnded"]):
            match recorded.event:
                case cards.RunDispatched(run_id, stage, attempt, agent):
                    found_runs[run_id] = {
                        "id": run_id,
                        "stage": stage,
                        "attempt": attempt,
                        "agent": agent,
                        "started_at": stamp(recorded.at),
                        "outcome": None,
                        "transcript": str(call.engine.home.run_log(found.id, run_id)),
                    }
                case cards.RunEnded() as ended:
                    found_runs[ended.run_id] |= {
                        "outcome": ended.outcome,
                        "detail": ended.detail,
                        "working_seconds": ended.agent_ms / 1000,
                        "usage": usage_view(ended.usage),
                    }
    return {
        "card_id": found.id,
        "runs": list(found_runs.values()),
        "done": found.done,
        "wait": wait and {"cause": wait.cause, "text": wait.text},
    }


@shared
def piece(call: Call, card: str, run: str, offset: int = 0, raw: bool = False) -> Json:
    """Text from a byte offset, and the offset to ask for next."""
    with call.engine.read() as board:
        found = find_card(board, card)
    with _opened(call, found, run, "stream.jsonl" if raw else "log.txt") as file:
        file.seek(max(offset, 0))
        text, used = codecs.utf_8_decode(file.read(PIECE_BYTES), "replace")
    return {"text": text, "offset": offset + used}


@shared
def page(call: Call, card: str, run: str, before: Offset | None = None, after: Offset | None = None) -> Page:
    """The page that ends at `before`, or begins at `after`, or else the last."""
    if before is not None and after is not None:
        raise HelixError("give `before` or `after`, not both")
    with call.engine.read() as board:
        found = find_card(board, card)
    with _opened(call, found, run, "log.txt") as file:
        return page_of(file, before, after, ended=found.run is None or found.run.id != run)


def _opened(call: Call, card: Card, run: str, name: str) -> BinaryIO:
    """Empty until the run has written it."""
    if run.isidentifier() and len(run) < 100:
        with suppress(FileNotFoundError):
            return (call.engine.home.run_dir(card.id, run) / name).open("rb")
        need_the_services_home(call.engine, "transcripts")
        if pruned := why_pruned(call.engine.home, card.id, run):
            if name != "log.txt":
                raise NotFound(f"the run's {pruned}", "`helix events --card` still has what happened")
            return io.BytesIO(f"! This {pruned}\n".encode())
    return io.BytesIO()
