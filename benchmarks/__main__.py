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
    target = _amount(row.target, row.unit if row.ratio is None else "×")
    return (
        row.measure,
        _amount(row.figure, row.unit),
        _amount(row.baseline, row.unit),
        _amount(row.ratio, "×"),
        target and f"{'≥' if row.at_least else '≤'} {target}",
        {True: "met", False: "MISSED", None: ""}[row.met],
    )


def _amount(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    return f"{value:,.0f} {unit}".strip() if abs(value) >= 100 else f"{value:.3g} {unit}".strip()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
