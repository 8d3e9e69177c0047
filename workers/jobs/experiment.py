"""One iteration of an experiment: the agent tries a change, and we measure it."""

import msgspec
from msgspec.structs import replace

from events import cards
from events.errors import HelixError
from events.values import Outcome
from orchestrator.autopilot.metric import read_value
from orchestrator.autopilot.series import (
    NOISE_MARGIN,
    SAMPLES,
    STEADY_SAMPLES,
    Fate,
    Measured,
    Series,
    Trial,
    confidence,
    figure,
)
from orchestrator.domain.runs import Ending
from orchestrator.domain.waits import first_line
from orchestrator.git.process import printable
from orchestrator.git.trials import TrialTree
from workers.agents.interface import Report
from workers.jobs.agent_job import AgentJob, Bench
from workers.jobs.base_check import check_base
from workers.jobs.context import Job
from workers.jobs.startup import scratch_checkout
from workers.jobs.verify import verify

OUTPUT_CHARACTERS = 2000
IDEA_CHARACTERS = 200


class Unmeasured(HelixError):
    def __init__(self, problem: str, output: str) -> None:
        super().__init__(problem)
        self.output = output[-OUTPUT_CHARACTERS:]


class Experiment(AgentJob):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.series = Series(job.card)

    @property
    def resumes(self) -> bool:
        """A conversation would remember files as they were before a discard."""
        return False

    def perform(self) -> Ending:
        job, series = self.job, self.series
        if refusal := check_base(job):
            return job.ending(Outcome.INTERRUPTED, refusal)
        try:
            baseline = self._baseline(job.repository.tip(job.base), series.baseline)
        except Unmeasured as error:
            reason = f"on the untouched {job.base}, {error.message}"
            return self._reported(Trial(Fate.NO_BASELINE, reason, output=error.output))
        with self.in_worktree() as (tree, bench):
            report = self._ask(bench, baseline)
        if report.outcome is not Outcome.SUCCEEDED:
            return self.unsuccessful(report)
        words = report.commit_message or report.detail.strip().rpartition("\n")[2]
        idea = first_line(words)[:IDEA_CHARACTERS] if words else f"Iteration {len(series.trials) + 1}"
        work = tree.commit(report.commit_message or idea, job.base)
        # A worktree that an interrupted run left edits in has not followed the base.
        baseline = self._baseline(work.base_commit, baseline)
        best = self._to_beat(baseline)
        trial = replace(
            self._judge(best, work.commit), idea=idea, baseline=baseline, base_commit=work.base_commit
        )
        if trial.fate is Fate.DISCARDED:
            trial = replace(trial, ref=TrialTree(job.repository, tree.path, job.card.id).go_back(best.commit))
        return replace(self._reported(trial), proposals=tuple(proposed.draft for proposed in report.cards))

    def _ask(self, bench: Bench, baseline: Measured) -> Report:
        job, errand = self.job, self.job.card.errand
        with job.engine.read() as board:
            issue = board.card(errand.subject) if errand and errand.subject else None
        return self.ask(
            bench,
            job.run.stage,
            series=self.series,
            best=self._to_beat(baseline),
            issue=issue,
            figure=figure,
            margin=NOISE_MARGIN,
        )

    def _to_beat(self, baseline: Measured) -> Measured:
        return self.series.best if self.series.kept and self.series.best else baseline

    def _baseline(self, commit: str, known: Measured | None) -> Measured:
        """Until a change is kept the worktree follows the base, whose own gains are not the agent's."""
        if known and (self.series.kept or known.commit == commit):
            return known
        return self._measure(commit, known.name if known else None)

    def _judge(self, best: Measured, commit: str) -> Trial:
        metric = self.series.metric
        paths = [change.path for change in self.job.repository.changes(best.commit, commit)]
        if not paths:
            return Trial(Fate.DISCARDED, "it changed no file")
        if touched := next(filter(metric.protects, paths), None):
            return Trial(Fate.DISCARDED, f"it changed {printable(touched)}, which is part of the metric")
        try:
            measured = self._measure(commit, best.name)
        except Unmeasured as error:
            return Trial(Fate.DISCARDED, error.message, output=error.output)
        if (margin := confidence(metric, best, measured)) <= NOISE_MARGIN:
            verdict = "within the noise of" if margin else "no better than"
            return Trial(Fate.DISCARDED, f"{verdict} {figure(best.value)}", measured=measured)
        if (gate := verify(self.job, commit)).problem:
            return Trial(
                Fate.DISCARDED, gate.problem, measured=measured, output=gate.output[-OUTPUT_CHARACTERS:]
            )
        return Trial(Fate.KEPT, f"better than {figure(best.value)}", measured=measured)

    def _measure(self, commit: str, name: str | None) -> Measured:
        """In a checkout of its own, so that only what would land counts, and no file that git ignores."""
        job, samples = self.job, list[float]()
        with scratch_checkout(job, commit) as folder:
            while len(samples) < SAMPLES and not (len(samples) >= STEADY_SAMPLES and len(set(samples)) == 1):
                result = job.shell(
                    "metric", self.series.metric.command, folder, job.config.verify_timeout_seconds
                )
                if not result.ok:
                    raise Unmeasured(f"the metric {result.summary}", result.tail)
                if (reading := read_value(result.tail, name)) is None:
                    raise Unmeasured(
                        f"the metric printed no number{f' for {name}' if name else ''}", result.tail
                    )
                name, value = reading
                samples.append(value)
        return Measured(commit, name or "", tuple(samples))

    def _reported(self, trial: Trial) -> Ending:
        detail = f"{trial.fate}: {trial.reason}"
        self.job.say(detail)
        stored = cards.StageReported(msgspec.json.decode(msgspec.json.encode(trial)))
        return self.job.ending(Outcome.SUCCEEDED, detail, stored)
