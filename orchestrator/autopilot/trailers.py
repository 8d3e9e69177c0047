"""The `KEY: value` lines and exit codes that scripts read. They come from validated results and the log."""

from msgspec import Struct

from orchestrator.autopilot import results
from orchestrator.autopilot.results import DOCUMENTS

NOTHING_READY = "no ready issues"
FINDINGS_EXIT = 10
_PLANS = f"{DOCUMENTS}02-design/"
_AUDITS = f"{DOCUMENTS}06-iterate/alignment-reviews/"
_BACKFILL_REPORTS = f"{DOCUMENTS}06-iterate/backfill-reports/"


class Effects(Struct, frozen=True, kw_only=True):
    """What a command did to the repository and the tracker. The first two hold paths, and the rest ids."""

    added: list[str]
    updated: list[str]
    created: list[str]
    changed: list[str]
    merged: list[str]
    findings: list[str]
    epics: list[str]
    children: list[str]

    def written_in(self, folder: str) -> str:
        return next((path for path in (*self.added, *self.updated) if path.startswith(folder)), "")


class Trailers(Struct, frozen=True):
    lines: dict[str, str | int]
    complete: bool
    exit_code: int = 0


def trailers_of(result: results.StageResult, effects: Effects) -> Trailers:
    """A status that the agent left out is complete only where there is something to show for it."""
    created, wrote = len(effects.created), bool(effects.added or effects.updated)
    status: str
    lines: dict[str, str | int]
    match result:
        case results.CheckResult():
            return Trailers({"NEXT_ACTION": result.next_action}, True)
        case results.ReviewResult(findings=findings):
            lines = {
                "REVIEW_STATUS": "ISSUES_FOUND" if findings else "CLEAN",
                "ISSUES_COUNT": len(findings),
                "FINDINGS_FILED": len(effects.findings),
            }
            return Trailers(lines, True, FINDINGS_EXIT if findings else 0)
        case results.FrameResult():
            status = result.status or ("COMPLETE" if wrote else "GUIDANCE_NEEDED")
            lines = {
                "FRAME_STATUS": status,
                "ARTIFACTS_CREATED": len(effects.added),
                "ARTIFACTS_UPDATED": len(effects.updated),
                "ISSUES_CREATED": created,
            }
        case results.DesignResult():
            plan = (
                effects.written_in(f"{_PLANS}plan-") or effects.written_in(_PLANS) or effects.written_in("")
            )
            status = result.status or ("CONVERGED" if plan else "IN_PROGRESS")
            rounds = int(wrote) if result.rounds is None else result.rounds
            lines = {"PLAN_STATUS": status, "PLAN_DOCUMENT": plan or "none", "PLAN_ROUNDS": rounds}
        case results.EvolveResult(conflicts=conflicts):
            status = result.status or ("COMPLETE" if wrote or created or conflicts else "BLOCKED")
            status = "CONFLICTS" if conflicts and status == "COMPLETE" else status
            lines = {
                "EVOLUTION_STATUS": status,
                "ARTIFACTS_UPDATED": len(effects.added) + len(effects.updated),
                "ISSUES_CREATED": created,
                "CONFLICTS": len(conflicts),
            }
        case results.AlignResult():
            status = result.status or ("COMPLETE" if effects.written_in(_AUDITS) else "INCOMPLETE")
            lines = {
                "ALIGN_STATUS": status,
                "GAPS_FOUND": len(result.gaps),
                "EXECUTION_ISSUES_CREATED": created,
            }
        case results.PolishResult():
            acted = bool(created or effects.changed or effects.merged)
            status = result.status or ("CONVERGED" if acted else "IN_PROGRESS")
            lines = {
                "POLISH_STATUS": status,
                "POLISH_ROUNDS": int(acted) if result.rounds is None else result.rounds,
                "DECOMPOSITION": result.decomposition or ("YES" if created else "NO"),
                "ISSUES_DECOMPOSED": len(effects.children),
                "ISSUES_CREATED": created,
                "ISSUES_MODIFIED": len(effects.changed),
                "ISSUES_MERGED": len(effects.merged),
            }
        case _:
            assert isinstance(result, results.BackfillResult)
            report = effects.written_in(_BACKFILL_REPORTS)
            status = (result.status or "COMPLETE") if report else "BLOCKED"
            lines = {
                "BACKFILL_STATUS": status,
                "BACKFILL_REPORT": report or "none",
                "RESEARCH_EPIC": next(iter(effects.epics), "none"),
            }
            return Trailers(lines, status == "COMPLETE", int(status == "BLOCKED"))
    return Trailers(lines, status in ("COMPLETE", "CONVERGED"))
