"""`helix experiment`."""

import sys

import click

from events.errors import HelixError
from orchestrator.cli.board_text import Json
from orchestrator.cli.client import call
from orchestrator.cli.output import one_line, show, tell
from orchestrator.cli.pilot_options import Fly, piloted


@click.command()
@click.argument("subject", metavar="[ISSUE|GOAL]", nargs=-1)
@click.option(
    "--metric", metavar="CMD", help="Prints `METRIC name=value` or a number.  [default: autoresearch.sh]"
)
@click.option("--lower", is_flag=True, help="A lower number is better.  [default]")
@click.option("--higher", is_flag=True, help="A higher number is better.")
@click.option(
    "--protect", metavar="PATH", multiple=True, help="One more file or folder that no change may touch."
)
@click.option(
    "--iterations", type=click.IntRange(1, 10_000), metavar="N", help="Changes to try.  [default: 1]"
)
@click.option("--close", is_flag=True, help="Land the best result, and end the experiment.")
@piloted
def experiment(
    fly: Fly,
    subject: tuple[str, ...],
    metric: str | None,
    lower: bool,
    higher: bool,
    protect: tuple[str, ...],
    iterations: int | None,
    close: bool,
) -> None:
    """Let an agent try a change, and keep it only if a metric gets better and the gate passes.

    \b
      helix experiment "Shrink the bundle" --metric "make -s size" --iterations 5
      helix experiment --close
    """
    if lower and higher:
        raise click.UsageError("--lower and --higher disagree")
    if close and (metric or lower or higher or protect or iterations):
        raise click.UsageError("--close runs no iteration, so it takes no options for one")
    shared = click.get_current_context().params
    about = {"subject": " ".join(subject).strip(), "project": shared["project"]}
    if close:
        return _close(fly, about, dry_run=shared["dry_run"])
    direction = "higher" if higher else "lower" if lower else None
    plan = call(
        "experiments.plan", asked={"metric": metric, "direction": direction, "protect": protect}, **about
    )
    if (asked := shared["agent"] or shared["vendor"]) and plan.get("agent", asked) != asked:
        tell(one_line(f"notice: this experiment stays with {plan['agent']}, the agent that it began with"))
    if not shared["quiet"]:
        _introduce(plan["metric"])
    return _iterate(fly, plan["wishes"], iterations or 1)


def _introduce(metric: Json) -> None:
    better = "higher" if metric["higher"] else "lower"
    protected = ", ".join(metric["protected"]) or "no file (see --protect)"
    tell(one_line(f"helix: measuring `{metric['command']}`; {better} is better; protected: {protected}"))


def _iterate(fly: Fly, wishes: Json, iterations: int) -> None:
    improved = False
    for _ in range(iterations):
        ended = fly(command="experiment", **wishes)
        wishes = {"card": ended["card_id"]}
        series = call("experiments.series", **wishes)
        if ended["stop"]["ending"] != "finished":
            _show_series(series)
            sys.exit(1)
        if trial := series["unmeasurable"]:
            if not series["trials"]:
                call("cards.move", target="done", **wishes)
            raise HelixError(
                f"{trial['reason']}, so no agent was started\n{trial['output']}".strip(),
                "it runs in a fresh checkout of the base branch, so commit what it needs",
            )
        improved = improved or series["trials"][-1]["fate"] == "kept"
        if series["exhausted"]:
            break
    converged = series["exhausted"] and series["kept"]
    _report(series, "CONVERGED" if converged else "ITERATION_COMPLETE" if improved else "NO_IMPROVEMENT")
    if series["kept"]:
        tell(f"helix: land the best result with `helix experiment --close {series['number']}`")


def _close(fly: Fly, about: Json, *, dry_run: bool) -> None:
    series = call("experiments.close", dry_run=dry_run, **about)
    if dry_run:
        _show_series(series)
        return show(
            "would land the best result" if series["kept"] else "would close it, with nothing to land"
        )
    if not series["done"]:
        fly(command="experiment", card=series["id"])
        series = call("experiments.series", card=series["id"])
    if not series["done"]:
        raise HelixError(
            "the best result is submitted, and has not landed", f"see `helix why {series['number']}`"
        )
    tell(f"helix: landed as {series['landed']}" if series["landed"] else "helix: there was nothing to land")
    return _report(series, "CLOSED")


def _show_series(series: Json) -> None:
    if not series["trials"]:
        return
    width = max(len(series["baseline"]), *(len(trial["value"] or "") for trial in series["trials"]))
    show(f"{0:>3}  {series['baseline']:>{width}}  baseline")
    for number, trial in enumerate(series["trials"], 1):
        why = "; ".join(filter(None, (trial["reason"], trial["ref"])))
        story = one_line(f"{trial['idea']} ({why})")
        show(f"{number:>3}  {trial['value'] or '-':>{width}}  {trial['fate']:<9}  {story}")


def _report(series: Json, status: str) -> None:
    _show_series(series)
    show(f"EXPERIMENT_STATUS: {status}")
    show(f"EXPERIMENT_ITERATIONS: {len(series['trials'])}")
    show(f"EXPERIMENT_KEPT: {series['kept']}")
    show(f"EXPERIMENT_BEST: {series['best'] or 'none'}")
    show(f"EXPERIMENT_CONFIDENCE: {series['confidence']}")
