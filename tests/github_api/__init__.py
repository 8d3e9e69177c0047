"""Holds the fake GitHub to GitHub's published description of its API, of which `openapi.json` is a part."""

import json
import re
from functools import cache
from pathlib import Path

import jsonschema_rs

DESCRIPTION = json.loads(Path(__file__).with_name("openapi.json").read_text())
# The description leaves these out of most operations: any may meet a bad token, a limit or an outage.
ANYWHERE = {400, 401, 403, 404, 429, 502}
ANY_ERROR = {"$ref": "#/components/schemas/basic-error"}
SAMPLES = {"uri": "https://github.example/", "date-time": "2020-01-01T00:00:00Z", "email": "a@example.com"}
BLANKS = {"integer": 1, "number": 1, "boolean": False, "array": [], "object": {}}


class Operation:
    def __init__(self, name, described):
        self.name, self.described = name, described

    def check_request(self, query, body):
        parameters = {each["name"]: each for each in map(_resolved, self.described["parameters"])}
        for name, text in query.items():
            assert parameters.get(name, {}).get("in") == "query", f"{self.name} has no parameter {name}"
            schema = parameters[name]["schema"]
            _check(f"{name} of {self.name}", schema, int(text) if schema["type"] == "integer" else text)
        if "requestBody" in self.described:
            schema = _schema_of(self.described["requestBody"])
            _check(f"the request of {self.name}", schema, completed(schema, body, fill=False))
        else:
            assert body is None, f"{self.name} takes no body"

    def response(self, status, body):
        """`body`, with all else that GitHub promises there."""
        described = self.described["responses"].get(str(status))
        assert described or status in ANYWHERE, f"{self.name} never answers {status}"
        schema = _schema_of(described) if described else ANY_ERROR
        whole = completed(schema, body)
        _check(f"the {status} of {self.name}", schema, whole)
        return whole


def operation_for(method, path):
    for template, methods in DESCRIPTION["paths"].items():
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path) and method.lower() in methods:
            return Operation(f"{method} {template}", methods[method.lower()])
    raise AssertionError(f"{method} {path} is not in tests/github_api/openapi.json")


def completed(schema, value, fill=True):
    """A field that the description lacks is refused, though JSON Schema would let it pass."""
    schema = _resolved(schema)
    if isinstance(value, dict | list) and (choices := _choices(schema)):
        schema = next(each for each in choices if each.get("type", "object") in ("object", "array"))
    if isinstance(value, list):
        return [completed(schema["items"], item, fill) for item in value]
    if not isinstance(value, dict):
        return value
    fields = schema.get("properties", {})
    assert value.keys() <= fields.keys(), f"GitHub has no {sorted(value.keys() - fields.keys())} there"
    missing = {
        name: _blank(fields[name]) for name in schema.get("required", ()) if fill and name not in value
    }
    return missing | {name: completed(fields[name], each, fill) for name, each in value.items()}


def _blank(schema):
    schema = _resolved(schema)
    if schema.get("nullable"):
        return None
    if choices := _choices(schema):
        return _blank(choices[0])
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "string":
        return SAMPLES.get(schema.get("format"), "text")
    return completed(schema, BLANKS[schema["type"]])


def _choices(schema):
    return [_resolved(each) for key in ("oneOf", "anyOf", "allOf") for each in schema.get(key, ())]


def _resolved(node):
    while "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        node = DESCRIPTION["components"][kind][name]
    return node


def _schema_of(message):
    return _resolved(message)["content"]["application/json"]["schema"]


def _check(what, schema, value):
    for error in _validator(json.dumps(schema)).iter_errors(value):
        raise AssertionError(f"{what}, at {error.instance_path}: {error.message[:300]}")


@cache
def _validator(schema):
    whole = {"allOf": [json.loads(schema)], "components": DESCRIPTION["components"]}
    return jsonschema_rs.Draft4Validator(_with_nulls(whole), validate_formats=True)


def _with_nulls(node):
    """OpenAPI 3.0 is JSON Schema's fourth draft, but for `nullable`."""
    if isinstance(node, list):
        return [_with_nulls(each) for each in node]
    if not isinstance(node, dict):
        return node
    plain = {key: _with_nulls(each) for key, each in node.items()}
    return {"anyOf": [{"type": "null"}, plain]} if node.get("nullable") is True else plain
