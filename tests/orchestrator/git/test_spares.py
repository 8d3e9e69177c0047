"""A worktree that is made from another checkout's files is the same as one that is written afresh."""

import os
import random
import shutil
import stat
import subprocess
import time
from itertools import count
from subprocess import DEVNULL, PIPE

import pytest

from orchestrator.git import spares as module
from orchestrator.git.scratch import scratch_tree
from orchestrator.git.spares import spares
from tests.orchestrator.git.desk import KEPT, git, write

FILES = {f"{folder}/{n}.txt": f"{folder} {n}\n" for folder in ("lib", "lib/deep", "doc") for n in range(3)}


@pytest.fixture(autouse=True)
def keeping(desk, monkeypatch):
    just_filled = module.just_filled

    def a_tick_later(*arguments):
        """The kernel's clock for files is coarse, and a checkout this small fits in one tick."""
        time.sleep(0.02)
        return just_filled(*arguments)

    for user in ("site", "scratch"):
        monkeypatch.setattr(f"orchestrator.git.{user}.just_filled", a_tick_later)
    monkeypatch.setattr(module, "SMALLEST_INDEX_BYTES", 0)
    desk.commit(FILES)
    desk.home.mkdir()
    spares.keep_in(desk.home / "spares")
    yield
    spares.keep_in(None)
    spares.discard()


def picture(folder):
    def look(path):
        found = path.lstat()
        if stat.S_ISREG(found.st_mode):
            return found.st_mode, found.st_nlink, path.read_bytes()
        return found.st_mode, path.readlink() if path.is_symlink() else None

    paths = [folder, *folder.rglob("*")]
    return {str(path.relative_to(folder)): look(path) for path in paths if path != folder / ".git"}


def afresh(desk):
    with scratch_tree(desk.repository, desk.home / "fresh", "main") as folder:
        found = picture(folder)
    spares.discard()
    return found


def written_at(folder, name="doc/0.txt"):
    return (folder / name).stat().st_ctime_ns


def test_the_next_card_gets_the_untouched_files_and_follows_the_base(desk):
    first = desk.card({"a.txt": "mine\n", "debug.log": "secret"}, card="first")
    before = written_at(first.path)
    kept = first.remove(KEPT, None)
    desk.commit({"lib/1.txt": None, "lib/2.txt": "newer\n", "new/file": "new\n"})

    second = desk.card(card="second")
    assert written_at(second.path) == before
    assert picture(second.path) == afresh(desk)
    assert git(second.path, "status", "--porcelain", "--ignored") == ""
    assert desk.show(kept, "a.txt") == "mine"
    write(second.path, {"doc/0.txt": "DOC 0\n"})
    assert desk.touched(second.commit("Work", "main")) == {"doc/0.txt"}


def test_verify_leaves_a_spare_and_never_takes_one(desk):
    with scratch_tree(desk.repository, desk.home / "verify", "main") as folder:
        first = written_at(folder)
    with scratch_tree(desk.repository, desk.home / "verify", "main") as folder:
        second = written_at(folder)
    assert first < second == written_at(desk.card().path)


def test_new_attributes_reach_every_file(desk):
    desk.card(card="first").remove(KEPT, None)
    desk.commit({"doc/.gitattributes": "*.txt text eol=crlf\n"})
    assert (desk.card().path / "doc/0.txt").read_bytes() == b"doc 0\r\n"


def test_a_folder_that_a_shell_stands_in_is_not_handed_on(desk):
    first = desk.card(card="first")
    before = written_at(first.path)
    with subprocess.Popen(["cat"], cwd=first.path / "doc", stdin=PIPE):
        first.remove(KEPT, None)
    assert written_at(desk.card().path) > before


def test_nor_is_one_in_which_a_file_is_open(desk):
    first = desk.card(card="first")
    with (first.path / "doc/0.txt").open("r+", buffering=1) as file:
        first.remove(KEPT, None)
        second = desk.card()
        file.write("late\n")
    assert not second.commit("Work", "main").changed


@pytest.mark.outside
@pytest.mark.parametrize("mounted", [".", "doc"])
def test_nor_is_one_that_a_container_has_mounted(desk, mounted):
    first = desk.card(card="first")
    command = ["bwrap", "--dev-bind", "/", "/", "--bind", first.path / mounted, "/mnt", "--chdir", "/"]
    script = "echo up; read go; touch /mnt/late"
    with subprocess.Popen([*command, "sh", "-c", script], stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as box:
        assert box.stdout.readline() == b"up\n"
        first.remove(KEPT, None)
        second = desk.card()
    assert not second.commit("Work", "main").changed


def test_those_of_a_process_that_died_are_never_used_and_are_deleted(desk):
    write(desk.home, {"spares/old/files/a.txt": "stale"})
    spares.keep_in(desk.home / "spares")
    assert (desk.card().path / "a.txt").read_text() == "a\n"
    spares.discard(but=module.MOST)
    assert os.listdir(desk.home / "spares") == []


def test_only_a_few_are_kept_and_none_after_the_end(desk):
    for tree in [desk.card(card=f"card{n}") for n in range(module.MOST + 1)]:
        tree.remove(KEPT, None)
    assert len(os.listdir(desk.home / "spares")) == module.MOST
    spares.keep_in(None)
    spares.discard()
    desk.card().remove(KEPT, None)
    assert os.listdir(desk.home / "spares") == []


def test_a_kill_while_a_spare_is_taken_leaves_none_of_its_files(desk, processes):
    for step in count():
        spares.discard()
        desk.commit({f"gone{step}": "soon\n"})
        desk.card(card="first").remove(KEPT, None)
        desk.commit({f"gone{step}": None})
        tree = desk.worktree()
        killed = processes.killed_at(step, lambda tree=tree: tree.open("main", "feature/card"))
        # As after a power cut.
        if killed:
            tree.site.index.file.unlink(missing_ok=True)
        assert not desk.worktree().open("main", "feature/card").has_work
        assert not list(tree.path.glob("gone*"))
        tree.remove(KEPT, None)
        if not killed:
            break


def _disguised_edit(path, outside):
    before = path.stat()
    path.write_bytes(b"x" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def _link_for_folder(path, outside):
    shutil.rmtree(path.parent)
    path.parent.symlink_to(outside)


def _swap_folders(path, outside):
    root = next(folder for folder in path.parents if (folder / ".git").is_file())
    for old, new in (("doc", "aside"), ("lib", "doc"), ("aside", "lib")):
        if os.path.lexists(root / old):
            (root / old).rename(root / new)


MISCHIEF = [
    _disguised_edit,
    _link_for_folder,
    _swap_folders,
    lambda path, outside: path.unlink(),
    lambda path, outside: path.chmod(0o400),
    lambda path, outside: path.parent.chmod(0o700),
    lambda path, outside: path.parent.rename(path.parent.with_name(f"moved-{path.parent.stat().st_ino}")),
    lambda path, outside: os.link(path, outside / f"link-{len(os.listdir(outside))}"),
    lambda path, outside: (path.parent / "empty").mkdir(exist_ok=True),
    lambda path, outside: write(path.parent, {"build.log": "ignored", "new.txt": "untracked"}),
    lambda path, outside: write(path.parent, {".git/config": "[core]\n"}),
]


@pytest.mark.parametrize("seed", range(3))
def test_nothing_that_was_done_to_a_checkout_reaches_the_next(desk, tmp_path, seed):
    chance, outside = random.Random(seed), tmp_path / "outside"
    write(outside, {"0.txt": "the user's"})
    expected = afresh(desk)

    def tamper(folder):
        for act in chance.sample(MISCHIEF, 4):
            if paths := [path for path in sorted(folder.glob("[!.]*/**/?.txt")) if path.resolve() == path]:
                act(chance.choice(paths), outside)

    for number in range(4):
        tree = desk.card(card=f"card{number}")
        assert picture(tree.path) == expected
        tamper(tree.path)
        tree.remove(KEPT, None)
        if chance.random() < 0.5:
            with scratch_tree(desk.repository, desk.home / "verify", "main") as folder:
                tamper(folder)
        assert os.listdir(desk.home / "spares")
    assert picture(desk.card().path) == expected
    assert (outside / "0.txt").read_text() == "the user's"
