"""The rules of a board, said a second time by brute force over the log's raw rows.

It imports nothing from the product, so a mistake there is not repeated here.
"""

from collections import Counter
from dataclasses import dataclass, field

HOUR = 3_600_000
PRIORITIES = ["critical", "high", "medium", "low"]
RUN_LANES = {"spec": "planning", "implement": "implementation", "land": "landing"}
GATES = {"spec_gate": "spec", "work_gate": "implementation"}
STEP_AFTER = {
    "SpecWritten": "spec_gate",
    "SpecApproved": "implement",
    "SpecRejected": "spec",
    "WorkSubmitted": "work_gate",
    "WorkApproved": "land",
    "WorkRejected": "implement",
    "LandingRejected": "implement",
}
SPEC_COLUMN = ("queued_spec_generation", "spec_generation", "spec_revision")
WORK_COLUMN = ("queued_implementation", "implementation_queued", "implementation")


@dataclass
class Project:
    config: dict
    cards: list = field(default_factory=list)
    paused: bool = False
    agent_pauses: dict = field(default_factory=dict)
    trials_due: set = field(default_factory=set)
    renews_at: int | None = None
    spending: list = field(default_factory=list)

    def spent(self, since):
        return sum(tokens for at, tokens in self.spending if at > since)


@dataclass
class Card:
    id: str
    project: Project
    created: dict
    dependencies: list
    tokens: int = 0
    run: dict | None = None

    def begin_afresh(self):
        self.step = "implement" if self.created["just_do_it"] else "spec"
        self.started = self.begun = self.rushed = self.judged = False
        self.held = self.failed = self.done = self.landed = False
        self.label = None
        self.halt()

    def halt(self):
        self.retry_at = None
        self.retrying = self.blocked = self.parked = False
        if self.run:
            self.run["stopping"] = True

    @property
    def unmet(self):
        return any(not other.done for other in self.dependencies)

    @property
    def agent(self):
        return self.created["agent"] or self.project.config["agents"][0]["name"]

    @property
    def over_budget(self):
        limit = self.project.config["budget"]["card_tokens"]
        return limit is not None and self.tokens >= limit

    @property
    def lane(self):
        if self.run:
            return RUN_LANES[self.run["stage"]]
        if self.done or self.unmet:
            return None
        if self.held:
            return "review" if self.label in ("spec_review", "implementation_review") else None
        if self.failed or self.parked:
            return None
        if self.retry_at is not None or self.step == "land":
            return RUN_LANES[self.step]
        return "review" if self.step in GATES or self.judged else None

    @property
    def order(self):
        urgency = PRIORITIES.index(self.created["priority"])
        return not self.retrying, not self.begun, not self.started, urgency, self.created["number"]

    def obstacles(self, lanes):
        """Every true reason, but for the lack of a worker, why a card with no run does not move."""
        project, config = self.project, self.project.config
        true = {
            "held": self.held,
            "failed": self.failed,
            "dependency": self.unmet,
            "retry": self.retry_at is not None,
            "checkout": self.blocked,
            "not_started": not self.started and not config["auto_start"],
        }
        if self.step in GATES:
            true["gate"] = config["approvals"][GATES[self.step]] != "auto"
        elif self.step == "land":
            true["paused"] = project.paused
            true["landing_turn"] = any(card.run and card.run["stage"] == "land" for card in project.cards)
        else:
            true["paused"] = project.paused
            true["configuration"] = all(agent["name"] != self.agent for agent in config["agents"])
            true["budget"] = (self.parked and self.over_budget) or project.renews_at is not None
            if (pause := project.agent_pauses.get(self.agent)) and self.agent not in project.trials_due:
                true["rate_limit" if pause["outage"] == "rate_limit" else "agent_paused"] = True
            for lane in [RUN_LANES[self.step], *([] if self.begun or self.rushed else ["review", "landing"])]:
                true[lane] = 0 < config["limits"][lane] <= lanes[lane]
        return {cause for cause, holds in true.items() if holds}


class Oracle:
    def __init__(self):
        self.projects, self.cards, self.runs = {}, {}, {}
        self.workers = {"agents": 0, "landings": 0}
        self.position = self.at = 0
        self.seen = Counter()

    def has_worker_for(self, step):
        landing = step == "land"
        busy = sum((run["stage"] == "land") == landing for run in self.runs.values())
        return busy < self.workers["landings" if landing else "agents"]

    def take(self, position, stream, at, actor, kind, data):
        assert position == self.position + 1, "the log has a gap"
        assert at >= self.at, "the log's time went backwards"
        self.position, self.at = position, at
        self.seen[kind] += 1
        if kind == "CardCreated":
            project = self.projects[data["project_id"]]
            card = Card(stream, project, data, [self.cards[other] for other in data["depends_on"]])
            card.begin_afresh()
            card.held = data["proposed"]
            self.cards[stream] = card
            project.cards.append(card)
        elif stream in self.cards:
            self._card_event(self.cards[stream], actor, kind, data)
        else:
            self._project_event(self.projects.setdefault(stream, Project({})), kind, data)

    def _project_event(self, project, kind, data):
        match kind:
            case "ProjectConfigured":
                project.config = data["config"]
            case "ProjectPaused" | "ProjectResumed":
                project.paused = kind == "ProjectPaused"
            case "AgentPaused":
                project.agent_pauses[data["agent"]] = data
                project.trials_due.discard(data["agent"])
            case "AgentResumed":
                del project.agent_pauses[data["agent"]]
                project.trials_due.discard(data["agent"])
            case "TrialDue":
                project.trials_due.add(data["agent"])
            case "TrialStarted":
                project.trials_due.remove(data["agent"])
                project.agent_pauses[data["agent"]]["trial"] = data["run_id"]
            case "DailyBudgetReached":
                assert project.spent(self.at - 25 * HOUR) >= project.config["budget"]["daily_tokens"]
                project.renews_at = data["renews_at"]
            case "DailyBudgetRenewed":
                project.renews_at = None

    def _card_event(self, card, actor, kind, data):
        if kind in STEP_AFTER:
            if kind.endswith("Approved") and not actor.startswith("user:"):
                assert not card.obstacles({}), f"{card.id} passed a gate by itself"
            card.step, card.held, card.label = STEP_AFTER[kind], False, None
            card.judged = kind in ("SpecApproved", "SpecRejected")
        match kind:
            case "CardStarted":
                if card.step in GATES and card.label in SPEC_COLUMN:
                    card.step = "spec"
                elif card.step == "work_gate" and card.label in WORK_COLUMN:
                    card.step = "implement"
                card.started, card.rushed = True, data["now"]
                card.held, card.failed, card.label = False, False, None
            case "CardStopped":
                card.halt()
                card.held = True
            case "CardMoved":
                card.label = data["status"]
                if not card.run or card.run["stopping"]:
                    card.halt()
                    card.step = "implement" if card.landed else card.step
                    card.held, card.done, card.landed = True, False, False
            case "CardReset":
                card.begin_afresh()
            case "CardClosed" | "CardLanded":
                card.halt()
                card.done, card.held, card.label, card.landed = True, False, None, kind == "CardLanded"
            case "CardFailed":
                card.failed = True
            case "CardBudgetReached" | "CardBudgetRaised":
                card.parked = kind == "CardBudgetReached"
                assert card.parked == card.over_budget
            case "RunDispatched":
                self._check_start(card, data["stage"])
                card.run = self.runs[data["run_id"]] = data | {"claimed": False, "stopping": False}
                card.started = card.begun = True
                card.judged = card.retrying = False
            case "RunClaimed":
                assert card.run["run_id"] == data["run_id"]
                assert not card.run["claimed"] and not card.run["stopping"], "a run was claimed wrongly"
                card.run["claimed"] = True
            case "RunEnded":
                assert self.runs.pop(data["run_id"]) is card.run
                card.run, card.label = None, card.label if card.held else None
                card.tokens += data["usage"]["input_tokens"]
                card.project.spending.append((self.at, data["usage"]["input_tokens"]))
            case "RetryScheduled":
                card.retry_at = data["retry_at"]
            case "RetryDue":
                assert card.retry_at <= self.at, "a back-off was cut short"
                card.retry_at, card.retrying = None, True
            case "LandingBlocked" | "LandingUnblocked":
                card.blocked = kind == "LandingBlocked"

    def _check_start(self, card, stage):
        project, lanes = card.project, lanes_of(card.project)
        assert not card.run, f"{card.id} has two runs"
        assert not card.done and stage == card.step, f"{card.id} has no {stage} due"
        assert not card.obstacles(lanes), f"{card.id} started in spite of {card.obstacles(lanes)}"
        assert self.has_worker_for(stage), f"{card.id} started with no worker free"
        if stage != "land":
            daily = project.config["budget"]["daily_tokens"]
            assert daily is None or project.spent(self.at - 24 * HOUR) < daily, "over the daily budget"
            assert not card.over_budget, f"{card.id} started over its budget"
        for other in project.cards:
            rival = other.step in RUN_LANES and (other.step == "land") == (stage == "land")
            if rival and not other.done and not other.run and other.order < card.order:
                assert other.obstacles(lanes), f"{card.id} started before {other.id}"

    def check_at_rest(self, causes, counts):
        """`causes` is the product's reason for each card that is not done, and `counts` its lanes."""
        assert causes.keys() == {card.id for card in self.cards.values() if not card.done}
        for project_id, project in self.projects.items():
            lanes = lanes_of(project)
            assert +Counter(counts[project_id]) == lanes
            for card in project.cards:
                if not card.done:
                    true = self._true_causes(card, lanes)
                    assert causes[card.id] in true, f"{card.id} says {causes[card.id]}; true are {true}"
                    self.seen[f"waits: {causes[card.id]}"] += 1

    def _true_causes(self, card, lanes):
        if run := card.run:
            if run["stopping"] or not run["claimed"]:
                return {"held" if card.held else "worker"}
            return {"landing_turn" if run["stage"] == "land" else None}
        if obstacles := card.obstacles(lanes):
            return obstacles
        assert card.step not in GATES, f"{card.id} stands at an open gate"
        assert not self.has_worker_for(card.step), f"a slot stands free, and {card.id} could use it"
        return {"worker"}

    def check_nothing_overdue(self, now):
        for project in self.projects.values():
            times = [project.renews_at, *(card.retry_at for card in project.cards)]
            for agent, pause in project.agent_pauses.items():
                if agent not in project.trials_due and pause.get("trial") not in self.runs:
                    times.append(pause["resets_at"] or pause["trial_at"])
            assert all(time is None or time > now for time in times), "a wait has outlived its time"


def lanes_of(project):
    return Counter(filter(None, (card.lane for card in project.cards)))
