"""The kinds of value that a project file holds, read as people type them."""

import re
import unicodedata
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, FailFast, Field
from pydantic_core import PydanticKnownError

from orchestrator.domain.bounds import TEXT_CHARACTERS, TITLE_CHARACTERS

_GAPS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_Item = TypeVar("_Item")


def _one_line(text: str) -> str:
    return unicodedata.normalize("NFC", _GAPS.sub(" ", text).strip())


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _split_at_commas(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, names)))


def _joined(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    return value


def _unambiguous(value: Any) -> Any:
    # Much of the world writes a thousand as 1.000, which pydantic would read as 1.
    if isinstance(value, str) and ".000" in value:
        raise PydanticKnownError("int_parsing")
    return value


def _keyword(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_keyword)

Many = Annotated[tuple[_Item, ...], FailFast(), BeforeValidator(_listed)]
Verbatim = Annotated[str, Field(max_length=TEXT_CHARACTERS)]
Text = Annotated[Verbatim, AfterValidator(str.strip)]
Name = Annotated[str, AfterValidator(_one_line), Field(max_length=TITLE_CHARACTERS)]
Names = Annotated[Many[Name], BeforeValidator(_split_at_commas), AfterValidator(_distinct)]
Script = Annotated[Text, BeforeValidator(_joined, json_schema_input_type=Many[Text])]
Flag = Annotated[bool, AnyCase]
Limit = Annotated[int, Field(ge=0, le=10**9), BeforeValidator(_unambiguous)]
Tokens = Annotated[int, Field(gt=0, le=10**15), BeforeValidator(_unambiguous)]
Dollars = Annotated[float, Field(gt=0, le=10**9, allow_inf_nan=False)]
Wait = Annotated[float, Field(ge=0, le=10**6, allow_inf_nan=False)]
Timeout = Annotated[float, Field(gt=0, le=10**6, allow_inf_nan=False)]
