import random

from orchestrator.operations.markup import RENDERED_CHARACTERS, rendered

TAGS = {"p", "a", "em", "strong", "s", "code", "pre", "ul", "ol", "li", "blockquote", "hr", "br"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td", *(f"h{level}" for level in range(1, 7))}
PIECES = [*"\n\n\n *_`[]()<>!|#-\\&", "- [x] ", "1. ", "> ", "```", "|-|-|", "~~", "<script>", "&lt;", "a"]
PIECES += ["](javascript:x)", "](data:text/html,x)", "](https://example.invalid)", "](//x)", "<file:///x>"]


def elements(nodes):
    for node in nodes:
        if not isinstance(node, str):
            yield node
            yield from elements(node[2:])


def test_tasks_links_and_html():
    assert rendered("- [x] done\n- [~] *so* far\n- plain") == [
        [
            "ul",
            {},
            ["li", {"task": "completed"}, "done"],
            ["li", {"task": "in_progress"}, "", ["em", {}, "so"], " far"],
            ["li", {}, "plain"],
        ]
    ]
    assert rendered("<b>a</b> ![b](https://example.invalid/b.png) [c](/api/v1)") == [
        ["p", {}, "<b>a</b> ", ["a", {"href": "https://example.invalid/b.png"}, "b"], " ", "c"]
    ]


def test_any_text_gives_only_harmless_elements():
    chance = random.Random(1)
    texts = ["".join(chance.choices(PIECES, k=40)) for _ in range(400)]
    for text in (*texts, "> " * 3000, "*a " * 2000 + "b* " * 2000, "- \n- [ ]"):
        for tag, attributes, *_ in elements(rendered(text)):
            assert tag in TAGS and set(attributes) <= {"href", "start", "task"}, text
            assert attributes.get("href", "https://").startswith("https://"), text


def test_a_huge_text_is_shown_as_written():
    text = "# a\n" * RENDERED_CHARACTERS
    assert rendered(text) == [["pre", {}, text]]
