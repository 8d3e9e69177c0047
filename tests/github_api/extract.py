"""Remakes `openapi.json`: the operations that Helix uses, with their schemas and without their prose.

npm pack @octokit/openapi && tar xf octokit-openapi-*.tgz package/generated/api.github.com.json
python tests/github_api/extract.py package/generated/api.github.com.json
"""

import json
import sys
from pathlib import Path

OPERATIONS = {
    "pulls": ["get", "post"],
    "pulls/{pull_number}": ["get", "patch"],
    "pulls/{pull_number}/merge": ["put"],
    "pulls/{pull_number}/reviews": ["get"],
    "pulls/{pull_number}/comments": ["get"],
    "issues": ["get"],
    "issues/{issue_number}/comments": ["get"],
    "check-runs/{check_run_id}/annotations": ["get"],
    "commits/{ref}/check-runs": ["get"],
    "commits/{ref}/status": ["get"],
    "collaborators/{username}/permission": ["get"],
}
PROSE = {"description", "summary", "title", "example", "examples", "externalDocs", "tags", "headers"}


def extract(whole):
    components = {}

    def kept(node, names=False):
        if isinstance(node, list):
            return [kept(each) for each in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            _, _, kind, name = node["$ref"].split("/")
            if name not in components.setdefault(kind, {}):
                components[kind][name] = {}
                components[kind][name] = kept(whole["components"][kind][name])
        return {
            key: kept(each, names=key == "properties" and not names)
            for key, each in node.items()
            if names or not (key in PROSE or key.startswith("x-"))
        }

    paths = {}
    for tail, methods in OPERATIONS.items():
        path = f"/repos/{{owner}}/{{repo}}/{tail}"
        paths[path] = {method: kept(whole["paths"][path][method]) for method in methods}
    return {"openapi": whole["openapi"], "info": whole["info"], "paths": paths, "components": components}


if __name__ == "__main__":
    part = extract(json.loads(Path(sys.argv[1]).read_text()))
    Path(__file__).with_name("openapi.json").write_text(json.dumps(part, separators=(",", ":")) + "\n")
