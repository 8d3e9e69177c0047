"""Which job does each stage."""

from events.values import Stage
from orchestrator.domain.card import STAGES
from workers.jobs.agent_job import AgentJob
from workers.jobs.agent_run import AgentRun
from workers.jobs.context import Job
from workers.jobs.documents import DesignErrand, DocumentsErrand
from workers.jobs.errand import Errand, ReviewErrand
from workers.jobs.experiment import Experiment
from workers.jobs.gate_review import GateReview

JOBS: dict[Stage, type[AgentJob]] = {
    Stage.SPEC: AgentRun,
    Stage.IMPLEMENT: AgentRun,
    Stage.REVIEW: ReviewErrand,
    Stage.CHECK: Errand,
    Stage.POLISH: Errand,
    Stage.FRAME: DocumentsErrand,
    Stage.DESIGN: DesignErrand,
    Stage.EVOLVE: DocumentsErrand,
    Stage.ALIGN: DocumentsErrand,
    Stage.BACKFILL: DocumentsErrand,
    Stage.EXPERIMENT: Experiment,
}


def agent_job_for(job: Job) -> AgentJob:
    return JOBS[job.run.stage](job) if job.card.step in STAGES else GateReview(job)
