"""The project file's JSON Schema, derived from the sections that read it.

An editor's YAML parser gives numbers, booleans and nulls where the reader sees text or nothing, and the
reader takes quoted numbers, any case, and one value for a list. Each kind of value is widened to match.
"""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from orchestrator.project_file.schema import Document

_NULL = {"type": "null"}


def json_schema() -> dict[str, Any]:
    schema = Document.model_json_schema(schema_generator=_AsPeopleWrite)
    return {"$schema": _AsPeopleWrite.schema_dialect} | schema | {"title": "Helix project file"}


def _any_case(*words: str) -> JsonSchemaValue:
    # JSON Schema's patterns have no flag for this.
    spelled = ("".join(f"[{letter}{letter.upper()}]" for letter in word) for word in words)
    return {"type": "string", "pattern": f"^({'|'.join(spelled)})$"}


class _AsPeopleWrite(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        inner = self.generate_inner(schema["schema"])
        default = self.encode_default(schema["default"])
        return self.get_union_of_schemas([inner, _NULL]) | ({"default": default} if default else {})

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def int_schema(self, schema: Any) -> JsonSchemaValue:
        return super().int_schema(schema) | {"type": ["integer", "string"], "pattern": "^[0-9]+$"}

    def float_schema(self, schema: Any) -> JsonSchemaValue:
        return super().float_schema(schema) | {"type": ["number", "string"], "pattern": r"^[0-9]*\.?[0-9]+$"}

    def bool_schema(self, schema: Any) -> JsonSchemaValue:
        return {
            "anyOf": [{"enum": [True, False, 1, 0]}, _any_case("true", "false", "yes", "no", "on", "off")]
        }

    def literal_schema(self, schema: Any) -> JsonSchemaValue:
        return self._one_of(schema["expected"])

    def enum_schema(self, schema: Any) -> JsonSchemaValue:
        return self._one_of([member.value for member in schema["members"]])

    def tuple_schema(self, schema: Any) -> JsonSchemaValue:
        item = self.generate_inner(schema["items_schema"][0])
        return {"anyOf": [{"type": "array", "items": self.get_union_of_schemas([item, _NULL])}, item]}

    def _one_of(self, words: list[str]) -> JsonSchemaValue:
        """The list is what an editor offers."""
        return {"anyOf": [{"enum": words}, _any_case(*words)]}
