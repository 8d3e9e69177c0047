"""`python -m benchmarks [NAME…]` runs those benchmarks, or all, and exits 1 if a target is missed."""

import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterable

import benchmarks
from benchmarks import Row

HEADINGS = ("measure", "figure", "baseline", "ratio", "target", "")


def main(names: list[str]) -> int:
    modules = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name[0] != "_"]
    if unknown := [name for name in names if name not in modules or not _run_of(name)]:
        known = ", ".join(filter(_run_of, modules))
        print(f"error: there is no benchmark {unknown[0]}\nhint: they are {known}", file=sys.stderr)
        return 2
    missed = False
    for name in names or modules:
        if run := _run_of(name):
            print(name, flush=True)
            rows = list(run())
            print(_table(rows), end="\n\n", flush=True)
            missed |= any(row.met is False for row in rows)
    return int(missed)


def _run_of(name: str) -> Callable[[], Iterable[Row]] | None:
    return getattr(importlib.import_module(f"benchmarks.{name}"), "run", None)


def _table(rows: list[Row]) -> str:
    lines = [HEADINGS, *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(["", *map(str.ljust, line, widths)]).rstrip() for line in lines)


def _cells(row: Row) -> tuple[str, ...]:
    target = _amount(row.target, row.unit) if row.ratio is None else _times(row.target, row)
    return (
        row.measure,
        _amount(row.figure, row.unit),
        _amount(row.baseline, row.unit),
        _times(row.ratio, row),
        target and f"{'≥' if row.at_least or _is_a_race(row) else '≤'} {target}",
        {True: "met", False: "MISSED", None: ""}[row.met],
    )


def _is_a_race(row: Row) -> bool:
    """Its target is a fraction of a peer's time, which reads better the other way up."""
    return row.ratio is not None and not row.at_least and row.target is not None and row.target < 1


def _times(ratio: float | None, row: Row) -> str:
    return _amount(1 / ratio, "× as fast") if ratio and _is_a_race(row) else _amount(ratio, "×")


def _amount(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    return f"{value:,.0f} {unit}".strip() if abs(value) >= 100 else f"{value:.3g} {unit}".strip()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
