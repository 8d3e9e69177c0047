import io
import random

import pytest

from orchestrator.operations import transcript_pages
from orchestrator.operations.transcript_pages import PAGE_BYTES, page_of
from workers.agents import rendering


def page(data, before=None, after=None, ended=True):
    return page_of(io.BytesIO(data), before, after, ended=ended)


def blocks(found):
    return [(block.kind, block.text, block.output) for block in found.blocks]


def test_a_tool_call_holds_its_lines_and_its_output():
    log = [
        rendering.speech("I will look.\n\n    indented code\n> a quote"),
        rendering.action("cat <<EOF\n$ not a call\nEOF"),
        rendering.output("$ not a call\n\n! nor a notice"),
        rendering.notice("Retry 1"),
        rendering.speech("Done."),
    ]
    assert blocks(page("".join(log).encode())) == [
        ("text", "I will look.\n\n    indented code\n> a quote\n", ""),
        ("tool", "cat <<EOF\n$ not a call\nEOF", "$ not a call\n\n! nor a notice\n"),
        ("notice", "Retry 1", ""),
        ("text", "Done.\n", ""),
    ]


def test_a_follower_gets_a_line_once_it_is_whole_and_a_late_output_as_such():
    first = page(b"$ make\n    half a li", after=0, ended=False)
    assert blocks(first) == [("tool", "make", "")]
    second = page(b"$ make\n    half a line\nno newline", after=first.end)
    assert blocks(second) == [("output", "half a line\n", ""), ("text", "no newline", "")]
    assert second.end == second.size


@pytest.mark.parametrize("seed", range(20))
def test_pages_from_either_end_lose_and_repeat_nothing(seed, monkeypatch):
    monkeypatch.setattr(transcript_pages, "PAGE_BYTES", 64)
    text = "".join(
        random.Random(seed).choices(["word ", "é", "🙂" * 9, "\n", "x" * 150], [9, 5, 3, 4, 1], k=99)
    )
    data, forwards, backwards = text.encode(), [], []
    while not forwards or forwards[-1].end < len(data):
        forwards.append(page(data, after=forwards[-1].end if forwards else 0))
    while not backwards or backwards[0].start:
        backwards.insert(0, page(data, before=backwards[0].start if backwards else None))
    for pages in (forwards, backwards):
        assert "".join(block.text for each in pages for block in each.blocks) == text


def test_a_huge_log_is_not_read_whole(tmp_path):
    with (tmp_path / "log").open("w+b") as file:
        file.seek(100 << 30)
        file.write(b"\nThe end.\n")
        last = page_of(file, None, None, ended=True)
    assert last.size - last.start <= PAGE_BYTES
    assert blocks(last) == [("text", "The end.\n", "")]
