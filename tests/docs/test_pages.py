"""Every page, checked against the product without running it."""

import re

import pytest
import yaml

from orchestrator.project_file.reading import read_project_file
from tests.docs import reference
from tests.docs.command_lines import commands_in, problem_with
from tests.docs.manual import PAGES, ROOT, anchors, blocks, links, name_of, spans


def test_the_reference_is_current():
    written = {path: path.read_text() for path in reference.FOLDER.glob("*.md")}
    pages = reference.pages()
    stale = [name_of(path) for path in written | pages if written.get(path) != pages.get(path)]
    assert not stale, "run `make docs`"
    assert not [name_of(path) for path, text in pages.items() if re.search(r"\| None\b", text)]


def test_every_yaml_block_is_a_project_file_or_a_part_of_its_spec(tmp_path):
    """Another program's YAML is fenced with its name, as `yaml prometheus`."""
    examples = [(page, text) for page in PAGES for language, text in blocks(page) if language == "yaml"]
    assert examples
    for page, text in examples:
        if "spec" not in yaml.safe_load(text):
            text = "spec:\n" + re.sub(r"(?m)^", "  ", text)
        if "metadata" not in yaml.safe_load(text):
            text = "metadata: {name: shop}\n" + text
        assert read_project_file(text, source=name_of(page), folder=tmp_path).notices == ()


def test_every_command_line_parses():
    texts = [(page, text, True) for page in PAGES for _, text in blocks(page)]
    texts += [(page, text, False) for page in PAGES for text in spans(page)]
    lines = [(page, words, whole) for page, text, whole in texts for words in commands_in(text)]
    assert len(lines) > 200
    assert [
        f"{name_of(page)}: helix {' '.join(words)}: {problem}"
        for page, words, whole in lines
        if (problem := problem_with(words, whole=whole))
    ] == []


@pytest.mark.parametrize(
    "line",
    [
        "helix whence",
        "A=1 helix why --jsn",
        "true && helix spectask aprove 1",
        "export KEY=$(helix key create --usr NAME)",
        "$ helix usage --by colour  # a comment",
        "helix why 1 2 | cat",
        "helix apply",
    ],
)
def test_a_wrong_command_line_is_noticed(line):
    [words] = commands_in(line)
    assert problem_with(words, whole=True)


def test_every_relative_link_resolves():
    broken = []
    for page in PAGES:
        for link in (link for link in links(page) if "://" not in link):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{name_of(page)}: {link}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {"README.md", *(link.partition("#")[0] for link in links(ROOT / "README.md"))}
    assert [name_of(page) for page in PAGES if name_of(page) not in linked] == []


def test_the_source_files_that_are_named_exist():
    named = [(page, span) for page in PAGES for span in spans(page)]
    paths = [each for each in named if re.fullmatch(r"(events|orchestrator|workers|tests)/[\w./]*", each[1])]
    assert paths
    assert [f"{name_of(page)}: {path}" for page, path in paths if not (ROOT / path).exists()] == []
