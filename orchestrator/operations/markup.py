"""Markdown as a tree of `[tag, attributes, *children]`. A page builds it up, and parses no HTML."""

import re
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

Node = str | list[Any]

RENDERED_CHARACTERS = 200_000
"""Longer text would hold the service up, and is shown as it was written."""

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_SAFE_LINK = re.compile(r"(https?://|mailto:)", re.IGNORECASE)
_TASK = re.compile(r"\[([ ~xX])\][ \t]+")
_STATES = {" ": "pending", "~": "in_progress", "x": "completed"}


@lru_cache(maxsize=32)
def rendered(text: str) -> list[Node]:
    if len(text) <= RENDERED_CHARACTERS:
        try:
            return _children(SyntaxTreeNode(_PARSER.parse(text)))
        except RecursionError:
            pass
    return [["pre", {}, text]]


def _children(node: SyntaxTreeNode) -> list[Node]:
    return [part for child in node.children for part in _nodes(child)]


def _nodes(node: SyntaxTreeNode) -> list[Node]:
    match node.type:
        case "text" | "text_special":
            return [node.content]
        case "softbreak":
            return ["\n"]
        case "code_inline":
            return [["code", {}, node.content]]
        case "fence" | "code_block":
            return [["pre", {}, node.content.removesuffix("\n")]]
        case "link" | "image":
            # An image is only linked to: fetching it would tell its host who reads what.
            address = str(node.attrs["href" if node.type == "link" else "src"])
            words = _children(node) or [address]
            return [["a", {"href": address}, *words]] if _SAFE_LINK.match(address) else words
        case "list_item":
            return [_item(_children(node))]
        case "ordered_list":
            return [["ol", {"start": node.attrs.get("start", 1)}, *_children(node)]]
    return _children(node) if node.type == "inline" or node.hidden else [[node.tag, {}, *_children(node)]]


def _item(parts: list[Node]) -> Node:
    first = parts[0] if parts else ""
    holder, place = (first, 2) if isinstance(first, list) and first[0] == "p" else (parts, 0)
    words = holder[place] if len(holder) > place else ""
    if not (isinstance(words, str) and (task := _TASK.match(words))):
        return ["li", {}, *parts]
    holder[place] = words[task.end() :]
    return ["li", {"task": _STATES[task[1].lower()]}, *parts]
