"""An experiment's iterations, and what counts as better when a metric is noisy."""

import math
import statistics
from enum import StrEnum

import msgspec
from msgspec import Struct

from orchestrator.autopilot.metric import Metric
from orchestrator.domain.card import Card

SAMPLES = 5
STEADY_SAMPLES = 3
"""This many equal readings show a metric to have no noise."""
NOISE_MARGIN = 2
CONVERGED_AFTER = 5
_MAD_TO_DEVIATION = 1.4826


class Measured(Struct, frozen=True):
    commit: str
    name: str
    samples: tuple[float, ...]

    @property
    def value(self) -> float:
        return statistics.median(self.samples)

    @property
    def noise(self) -> float:
        """From the median deviation where that can be, so that one cold start does not hide every gain."""
        deviation = statistics.median(abs(sample - self.value) for sample in self.samples)
        return deviation * _MAD_TO_DEVIATION or statistics.pstdev(self.samples)


class Fate(StrEnum):
    KEPT = "kept"
    DISCARDED = "discarded"
    NO_BASELINE = "no_baseline"


class Trial(Struct, frozen=True):
    """The result of one iteration, as its `StageReported` holds it."""

    fate: Fate
    reason: str
    idea: str = ""
    baseline: Measured | None = None
    measured: Measured | None = None
    base_commit: str = ""
    ref: str = ""
    output: str = ""


def confidence(metric: Metric, old: Measured, new: Measured) -> float:
    """The gain as a multiple of the noise."""
    gain = new.value - old.value if metric.higher else old.value - new.value
    noise = max(old.noise, new.noise)
    return 0.0 if gain <= 0 else gain / noise if noise else math.inf


class Series:
    def __init__(self, card: Card) -> None:
        assert card.errand
        self.metric = Metric.of(card.errand)
        reported = [msgspec.convert(report.result, Trial) for report in card.reports]
        self.unmeasurable = reported[-1] if reported and reported[-1].fate is Fate.NO_BASELINE else None
        self.trials = [trial for trial in reported if trial.fate is not Fate.NO_BASELINE]
        self.kept = [trial for trial in self.trials if trial.fate is Fate.KEPT]
        self.baseline = self.trials[-1].baseline if self.trials else None
        self.best = self.kept[-1].measured if self.kept else self.baseline

    @property
    def confidence(self) -> float:
        return confidence(self.metric, self.baseline, self.best) if self.baseline and self.best else 0.0

    @property
    def exhausted(self) -> bool:
        latest = self.trials[-CONVERGED_AFTER:]
        return len(latest) == CONVERGED_AFTER and all(trial.fate is Fate.DISCARDED for trial in latest)


def figure(value: float) -> str:
    return f"{value:.15g}"
