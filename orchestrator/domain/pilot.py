"""An autopilot run's state: the fold of its decisions."""

from copy import copy

from msgspec import Struct, field

from events import autopilot
from events.event import Event
from events.tracking import Grip, NextAction, Terms
from events.values import Stage, Usage


class Pilot(Struct, kw_only=True):
    id: str
    terms: Terms
    grip: Grip
    pid: int
    position: int
    started_at: int
    held: tuple[str, ...] = ()
    errand: str | None = None
    followed: tuple[NextAction, ...] = ()
    """Since the last completed cycle. Each is followed once, so none can loop without progress."""
    past_deadline: bool = False
    stopped: autopilot.AutopilotStopped | None = None
    stopped_at: int | None = None
    stopped_position: int | None = None

    # A resumed run carries on from `cycles` and everything below it.
    cycles: int = 0
    attempted: int = 0
    usage: Usage = Usage()
    cycles_before: int = 0
    """Those that do not count against this run's `--max-cycles`."""
    set_aside: dict[str, bool] = field(default_factory=dict)
    """The cards that wait for a person, and whether each was built."""
    built: tuple[str, ...] = ()
    """The builds that it let go of before they had landed, at a gate or when it was interrupted."""
    aligned_at: int = 0
    focus: str = ""
    epics_to_review: tuple[str, ...] = ()
    advice: autopilot.ErrandEnded | None = None

    @property
    def cycles_left(self) -> int | None:
        """Builds that are under way, or are finished and wait for a person, count as spent."""
        if self.terms.max_cycles is None:
            return None
        under_way = sum(card != self.errand for card in self.held)
        spent = self.cycles - self.cycles_before + under_way + len(self.built)
        return self.terms.max_cycles - spent


_CARRIED_ON = Pilot.__struct_fields__[Pilot.__struct_fields__.index("cycles") :]


def grip_of(terms: Terms, limit: int) -> Grip:
    return Grip(terms.agent, terms.reviewer, terms.approve, own_limit=terms.jobs > limit)


def new_pilot(
    event: autopilot.AutopilotStarted, limit: int, last: Pilot | None, at: int, position: int
) -> Pilot:
    terms, grip = event.terms, grip_of(event.terms, limit)
    pilot = Pilot(id=event.pilot_id, terms=terms, grip=grip, pid=event.pid, position=position, started_at=at)
    if event.resumes and last:
        for name in _CARRIED_ON:
            setattr(pilot, name, copy(getattr(last, name)))
        if terms.max_cycles != last.terms.max_cycles:
            pilot.cycles_before, pilot.built = pilot.cycles, ()
    return pilot


def evolve_pilot(pilot: Pilot, event: Event, at: int, position: int) -> None:
    match event:
        case autopilot.EpicFocused(epic):
            pilot.focus = epic
        case autopilot.CycleCompleted(card):
            pilot.cycles, pilot.followed = pilot.cycles + 1, ()
            pilot.built = tuple(built for built in pilot.built if built != card)
        case autopilot.EpicCompleted(epic, counted):
            pilot.cycles += counted
            pilot.focus = "" if pilot.focus == epic else pilot.focus
            pilot.epics_to_review += (epic,) if pilot.terms.auto_review else ()
        case autopilot.BuildSetAside(card, _, built):
            pilot.set_aside[card] = built
        case autopilot.ErrandSent(card):
            pilot.errand = card
        case autopilot.ErrandEnded(stage=stage, subject=subject):
            pilot.errand, pilot.advice = None, event if event.next_action else None
            pilot.epics_to_review = tuple(epic for epic in pilot.epics_to_review if epic != subject)
            if stage is Stage.ALIGN:
                pilot.aligned_at = pilot.cycles
        case autopilot.AdviceFollowed(next_action):
            pilot.followed += (next_action,)
            if next_action is NextAction.BUILD:
                pilot.advice = None
        case autopilot.DeadlinePassed():
            pilot.past_deadline = True
        case autopilot.AutopilotStopped():
            pilot.stopped, pilot.stopped_at, pilot.stopped_position = event, at, position
