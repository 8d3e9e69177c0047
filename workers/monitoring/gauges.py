"""The figures that the projections already hold, in Prometheus's terms."""

from collections import Counter
from collections.abc import Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from orchestrator.domain.card import Lane
from orchestrator.domain.project import Project
from orchestrator.domain.waits import Cause
from orchestrator.operations.views import Json

_PROJECT = ["project", "project_id"]
"""Two organisations may each have a project of one name."""


def of_projects(projects: list[Project], waiting: Mapping[tuple[str, Cause], int]) -> Iterator[Metric]:
    lanes = [*_PROJECT, "lane"]
    depth = GaugeMetricFamily("helix_lane_cards", "Cards that count against a lane's limit.", labels=lanes)
    limit = GaugeMetricFamily("helix_lane_limit", "A lane's limit; 0 is none.", labels=lanes)
    waits = GaugeMetricFamily("helix_waiting_cards", "Cards that wait.", labels=[*_PROJECT, "reason"])
    tokens = CounterMetricFamily("helix_tokens", "Tokens of the runs that ended.", labels=[*_PROJECT, "kind"])
    cost = CounterMetricFamily("helix_cost_usd", "The cost that agents reported.", labels=_PROJECT)
    named = {project.id: [project.config.name, project.id] for project in projects}
    for project in projects:
        labels, usage = named[project.id], project.usage
        for lane in Lane:
            depth.add_metric([*labels, lane], project.counts[lane])
            limit.add_metric([*labels, lane], project.limit(lane))
        tokens.add_metric([*labels, "input"], max(usage.input_tokens - usage.cached_tokens, 0))
        tokens.add_metric([*labels, "cached"], usage.cached_tokens)
        tokens.add_metric([*labels, "output"], usage.output_tokens)
        cost.add_metric(labels, usage.cost_usd or 0)
    for (project_id, cause), count in sorted(waiting.items()):
        waits.add_metric([*named[project_id], cause], count)
    yield from (depth, limit, waits, tokens, cost)


def of_hosts(hosts: list[Json]) -> Iterator[Metric]:
    workers = GaugeMetricFamily("helix_host_workers", "Agents that a host may run.", labels=["host", "state"])
    runs = GaugeMetricFamily("helix_runs", "Runs that are dispatched or live.", labels=["host", "stage"])
    for host in hosts:
        workers.add_metric([host["name"], host["state"]], host["workers"])
        for stage, count in Counter(run["stage"] for run in host["runs"]).items():
            runs.add_metric([host["name"], stage], count)
    yield from (workers, runs)
