"""The sample projects, and making a project of one."""

from msgspec.structs import asdict, replace

from events.config import ProjectConfig
from events.directory import RepositoryHosted
from events.errors import HelixError, NotFound
from orchestrator.domain.commands import check_length, clean_label
from orchestrator.operations import access
from orchestrator.operations.configuring import configure, seed
from orchestrator.operations.naming import nearest, project_in
from orchestrator.operations.registry import Call, shared
from orchestrator.operations.repositories import new_hosted
from orchestrator.operations.views import Json
from orchestrator.samples.catalogue import samples

_SHOWN = ("id", "name", "description", "category", "difficulty", "technologies")


@shared
def listing(call: Call, category: str = "", difficulty: str = "") -> list[Json]:
    return [
        {key: value for key, value in asdict(sample).items() if key in _SHOWN}
        | {
            "default_branch": "main",
            "task_prompts": [_prompt(task.title, task.description) for task in sample.tasks],
        }
        for sample in samples()
        if category.lower() in ("", sample.category) and difficulty.lower() in ("", sample.difficulty)
    ]


def _prompt(name: str, prompt: str) -> Json:
    return {"name": name, "prompt": prompt}


@shared
def fork(call: Call, sample: str, name: str = "", description: str = "") -> Json:
    """Nothing starts by itself, and both gates are a person's."""
    known = {each.id: each for each in samples()}
    if sample not in known:
        raise NotFound(
            f'there is no sample "{sample}"', nearest(sample, list(known)) or f"they are: {', '.join(known)}"
        )
    found = known[sample]
    check_length("description", description)
    config = ProjectConfig(
        clean_label(name or found.name, "project's name"),
        description or found.description,
        found.guidelines,
        found.technologies,
        verify=found.verify,
    )
    with (
        new_hosted(call, config.name, "code", "main", found.files()) as where,
        call.engine.write() as transaction,
    ):
        organization = access.organization_for_a_project(transaction, call.organization, call.actor)
        if project_in(transaction.board, organization.id, config.name):
            raise HelixError(
                f'{organization.name} already has a project "{config.name}"', "choose another name with -n"
            )
        hosted = RepositoryHosted(where.id, organization.id, config.name, config.description, "code", "main")
        transaction.record_in_directory(hosted, call.actor)
        config = replace(config, organization_id=organization.id, repositories=(where,))
        project = configure(transaction, None, config, call.actor)
        created = seed(transaction, project, found.tasks, call.actor)
    return {
        "project_id": project.id,
        "tasks_created": len(created),
        "message": f'Forked {found.name} as "{config.name}"',
        "github_repo_url": "",
        "clone_url": where.url,
    }
