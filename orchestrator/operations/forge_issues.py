"""Making cards of a GitHub repository's open issues."""

import os
import re

from events.errors import HelixError
from orchestrator.domain import bounds
from orchestrator.domain.drafts import Draft
from orchestrator.domain.filing import add_card
from orchestrator.forges.finding import NAME, forge_for
from orchestrator.forges.interface import Issue
from orchestrator.forges.issue_keys import issue_key
from orchestrator.forges.tokens import GITHUB, site_in
from orchestrator.operations.naming import find_project
from orchestrator.operations.registry import Call, operation
from orchestrator.operations.views import Json


@operation
def import_(call: Call, repository: str, label: str = "", project: str | None = None) -> Json:
    if not re.fullmatch(f"{NAME}/{NAME}", repository, re.ASCII):
        raise HelixError(f'"{repository}" does not name a repository', "write --from github:OWNER/REPO")
    with call.engine.read() as board:
        project_id = find_project(board, project, call.folder).id
    url = f"{(site_in(os.environ, 'GH_HOST') or GITHUB).url}/{repository}"
    forge = forge_for(url, "github")
    assert forge
    issues = sorted(forge.issues(label), key=lambda issue: issue.number)
    added = 0
    with call.engine.write() as transaction:
        owner = transaction.board.project(project_id)
        for issue in issues:
            key = issue_key(url, issue.number)
            if not transaction.board.keyed(project_id, key):
                add_card(transaction, owner, _draft(issue, key), call.actor)
                added += 1
    return {"project": owner.config.name, "added": added, "unchanged": len(issues) - added}


def _draft(issue: Issue, key: str) -> Draft:
    """Cut to size, so that one odd issue does not keep out the rest."""
    source = f"\n\nFrom {issue.url}"
    body = bounds.cut(issue.body, bounds.TEXT_CHARACTERS - len(source))
    labels = [label[: bounds.LABEL_CHARACTERS] for label in issue.labels if label.strip()]
    title = bounds.cut(issue.title, bounds.TITLE_CHARACTERS)
    return Draft(title, (body + source).strip(), key=key, labels=tuple(labels[: bounds.LABELS]))
