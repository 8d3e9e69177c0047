"""A group of keys in the project file, and what to say when one is unknown or has the wrong kind of value."""

import re
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, InstanceOf, ValidationError, ValidationInfo, model_validator
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import ErrorDetails

from orchestrator.project_file.problems import Notices, Problem, quoted, suggestion
from orchestrator.project_file.tree import QUOTE_IT, Mapping

_NUMBER = ("a number", "write digits, with a point for decimals and no unit or separators")
_EXPECTED = {
    "string": ("text", QUOTE_IT),
    "int": ("a whole number", "write digits only, with no unit or separators"),
    "float": _NUMBER,
    "finite": _NUMBER,
    "bool": ("true or false", "write `true` or `false`"),
    "model": ("a group of keys", "indent `key: value` lines below it, with a space after each colon"),
}
_RANGES = {"gt": "more than", "ge": "at least", "le": "at most"}


class Section(BaseModel):
    model_config = ConfigDict(
        use_attribute_docstrings=True, json_schema_extra={"additionalProperties": False}
    )

    place: ClassVar[str]

    written: SkipJsonSchema[InstanceOf[Mapping]]
    """The keys as the file has them, for their lines."""

    @classmethod
    def read(cls, root: Mapping, notices: Notices) -> Self:
        try:
            return cls.model_validate(root, context=notices)
        except ValidationError as failure:
            raise _explain(failure.errors()[0], root) from None

    @classmethod
    @cache
    def known_keys(cls) -> tuple[str, ...]:
        return tuple(field.alias or name for name, field in cls.model_fields.items() if name != "written")

    @classmethod
    def unknown_key(cls, key: str, line: int, notices: Notices) -> None:
        homes = [other.place for other in Section.__subclasses__() if key in other.known_keys()]
        hint = suggestion(key, cls.known_keys()) or f"the keys here are {', '.join(cls.known_keys())}"
        if homes:
            hint = f"check the indentation: it belongs {' or '.join(homes)}. Otherwise, {hint}"
        raise Problem(line, f"unknown key {quoted(key)} {cls.place}", hint)

    @model_validator(mode="before")
    @classmethod
    def _known_and_filled(cls, written: Any, info: ValidationInfo) -> Any:
        if not isinstance(written, Mapping):
            return written
        known = cls.known_keys()
        filled: dict[str, Any] = {"written": written}
        for key, value in written.items():
            if key not in known:
                cls.unknown_key(key, written.lines[key], info.context if info.context is not None else [])
            elif value.strip() if isinstance(value, str) else value is not None:
                filled[key] = value
        return filled

    def line(self, *path: str | int) -> int:
        return self.written.line_of(*path)


def _explain(error: ErrorDetails, root: Mapping) -> Problem:
    line = root.line_of(*error["loc"])
    key = next(step for step in reversed(error["loc"]) if isinstance(step, str))
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    found = quoted(value) if isinstance(value, str) else "a list" if isinstance(value, list) else "keys"
    if kind == "missing":
        return Problem(line, f"`{key}` is missing or empty", f"add `{key}: …`")
    if kind in ("enum", "literal_error"):
        choices = re.findall(r"'(\w+)'", context["expected"])
        hint = suggestion(str(value), choices) or "use one of those"
        return Problem(line, f"`{key}` must be one of {', '.join(choices)}, not {found}", hint)
    if "max_length" in context:
        return Problem(line, f"`{key}` is longer than {context['max_length']:,} characters", "shorten it")
    for bound, words in _RANGES.items():
        if bound in context:
            message = f"`{key}` must be {words} {context[bound]:,.0f}, not {value}"
            return Problem(line, message, "leave the key out for its default")
    expected, hint = _EXPECTED.get(kind.partition("_")[0], ("something else", "see docs/project-file.md"))
    subject = f"each item of `{key}`" if isinstance(error["loc"][-1], int) else f"`{key}`"
    return Problem(line, f"{subject} must be {expected}, not {found}", hint)
