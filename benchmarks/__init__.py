"""Measurements against targets. A module with a `run()` that gives `Row`s is a benchmark."""

from typing import NamedTuple


class Row(NamedTuple):
    """`baseline` is from the same run, in the same unit. With one, `target` bounds the ratio to it."""

    measure: str
    figure: float
    unit: str = ""
    baseline: float | None = None
    target: float | None = None
    at_least: bool = False
    """Whether the target is a floor, as for a rate, and not a ceiling."""

    @property
    def ratio(self) -> float | None:
        return self.figure / self.baseline if self.baseline else None

    @property
    def met(self) -> bool | None:
        if self.target is None:
            return None
        judged = self.figure if self.ratio is None else self.ratio
        return judged >= self.target if self.at_least else judged <= self.target
