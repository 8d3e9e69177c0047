"""A stage's result type as the JSON schema that codex and claude take."""

from typing import Any

import msgspec

Schema = dict[str, Any]

# The providers refuse some of the other keywords. The result is validated here in any case.
_KEPT = ("type", "enum", "description")


def json_schema(result: type, *, strict: bool) -> Schema:
    """A strict schema, which OpenAI demands, requires every key and has null stand for an absent one."""
    whole = msgspec.json.schema(result)

    def plain(node: Schema) -> Schema:
        if "$ref" in node:
            node = whole["$defs"][node["$ref"].rpartition("/")[2]] | node
        made = {key: node[key] for key in _KEPT if key in node}
        if "anyOf" in node:
            return plain(next(option for option in node["anyOf"] if option.get("type") != "null")) | made
        if "enum" in node:
            made |= {"type": "string", "enum": [value for value in node["enum"] if value is not None]}
        if "items" in node:
            made["items"] = plain(node["items"])
        if "properties" in node:
            properties = {name: plain(value) for name, value in node["properties"].items()}
            required = node.get("required", [])
            if strict:
                properties = {
                    name: value if name in required else {"anyOf": [value, {"type": "null"}]}
                    for name, value in properties.items()
                }
                required = list(properties)
            made |= {"properties": properties, "required": required, "additionalProperties": False}
        return made

    return plain(whole)
