"""What an agent may report from each stage. The descriptions reach the model, in the stage's JSON schema."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from events.tracking import Finding, NextAction, Origin, Severity, Tracking
from events.values import Priority, Stage
from orchestrator.domain import bounds
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import Revision

DOCUMENTS = "docs/helix/"
MOST_ITEMS = 100

Name = Annotated[str, Meta(max_length=bounds.TITLE_CHARACTERS)]
Title = Annotated[str, Meta(max_length=bounds.TITLE_CHARACTERS, pattern=r"\S")]
Text = Annotated[str, Meta(max_length=bounds.TEXT_CHARACTERS)]
Points = Annotated[tuple[Text, ...], Meta(max_length=MOST_ITEMS)]
Rounds = Annotated[int, Meta(ge=0, le=1000, description="How often you went over the whole of it")]


class ProposedCard(Struct, frozen=True):
    title: Title
    description: Text = ""
    priority: Priority = Priority.MEDIUM
    type: Literal["task", "bug", "chore", "epic", "feature"] = "task"
    acceptance: Annotated[Text, Meta(description="Checks that show the card to be done")] = ""
    design: Annotated[Text, Meta(description="The approach, where it is decided")] = ""
    spec_id: Annotated[Name, Meta(description="The document that governs it, such as FEAT-003")] = ""
    parent: Annotated[Name, Meta(description="The title or id of its epic")] = ""
    depends_on: Annotated[tuple[Name, ...], Meta(max_length=MOST_ITEMS, description="Titles or ids")] = ()

    @property
    def draft(self) -> Draft:
        return Draft(
            self.title,
            self.description,
            priority=self.priority,
            type=self.type,
            depends_on=self.depends_on,
            tracking=Tracking(Origin.FILED, self.parent, self.spec_id, self.acceptance, self.design),
        )


ProposedCards = Annotated[tuple[ProposedCard, ...], Meta(max_length=MOST_ITEMS)]


class ProposedRevision(Struct, frozen=True):
    card: Annotated[Title, Meta(description="The id of a card that has not begun")]
    title: Name = ""
    description: Annotated[Text, Meta(description="Replaces the whole description")] = ""
    priority: Priority | None = None
    merge_into: Annotated[Name, Meta(description="The id of the card that covers this one")] = ""

    @property
    def revision(self) -> Revision:
        return Revision(self.card, self.title, self.description, self.priority, self.merge_into)


class ReportedFinding(Struct, frozen=True):
    title: Title
    description: Annotated[Text, Meta(description="Where it is, what goes wrong, and how to mend it")]
    severity: Severity

    @property
    def finding(self) -> Finding:
        return Finding(self.title, self.description, self.severity)


Findings = Annotated[tuple[ReportedFinding, ...], Meta(max_length=MOST_ITEMS)]


class StageResult(Struct, frozen=True, kw_only=True):
    summary: Annotated[Text, Meta(description="A few lines for the person who asked")] = ""
    cards: ProposedCards = ()


class CheckResult(StageResult, frozen=True, kw_only=True):
    next_action: NextAction
    reason: Annotated[Text, Meta(pattern=r"\S")]


class ReviewResult(StageResult, frozen=True, kw_only=True):
    findings: Findings


class PolishResult(StageResult, frozen=True, kw_only=True):
    status: Literal["CONVERGED", "IN_PROGRESS"] | None = None
    rounds: Rounds | None = None
    decomposition: Literal["YES", "NO", "PARTIAL"] | None = None
    revisions: Annotated[tuple[ProposedRevision, ...], Meta(max_length=MOST_ITEMS)] = ()


class DocumentsResult(StageResult, frozen=True, kw_only=True):
    commit_message: Text = ""


class FrameResult(DocumentsResult, frozen=True, kw_only=True):
    status: Literal["COMPLETE", "GUIDANCE_NEEDED"] | None = None


class DesignResult(DocumentsResult, frozen=True, kw_only=True):
    status: Literal["CONVERGED", "IN_PROGRESS", "GUIDANCE_NEEDED"] | None = None
    rounds: Rounds | None = None
    findings: Annotated[Findings, Meta(description="Only from the pass that critiques")] = ()


class EvolveResult(DocumentsResult, frozen=True, kw_only=True):
    status: Literal["COMPLETE", "CONFLICTS", "BLOCKED"] | None = None
    conflicts: Points = ()


class AlignResult(DocumentsResult, frozen=True, kw_only=True):
    status: Literal["COMPLETE", "INCOMPLETE", "BLOCKED"] | None = None
    gaps: Points = ()


class BackfillResult(DocumentsResult, frozen=True, kw_only=True):
    status: Literal["COMPLETE", "GUIDANCE_NEEDED", "BLOCKED"] | None = None


RESULTS: dict[Stage, type[StageResult]] = {
    Stage.CHECK: CheckResult,
    Stage.REVIEW: ReviewResult,
    Stage.POLISH: PolishResult,
    Stage.FRAME: FrameResult,
    Stage.DESIGN: DesignResult,
    Stage.EVOLVE: EvolveResult,
    Stage.ALIGN: AlignResult,
    Stage.BACKFILL: BackfillResult,
}
