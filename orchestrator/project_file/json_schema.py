"""The project file's JSON Schema."""

from typing import Any

from orchestrator.project_file.schema import Document


def json_schema() -> dict[str, Any]:
    return Document.model_json_schema()
