import os
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestrator.git.landing import (
    AlreadyThere,
    BaseMoved,
    Blocked,
    Candidate,
    Conflict,
    Landed,
    advance,
    obstacle,
    prepare,
)
from orchestrator.git.process import GitError
from tests.orchestrator.git.desk import KEPT, Desk, contents, git, new_repository, write


def test_a_card_lands_once_as_one_commit_with_one_trailer(desk):
    tree = desk.card({"x": "1"})
    tree.commit("First", "main")
    write(tree.path, {"y": "2"})
    work = tree.commit("Second", "main")
    tip = desk.commit({"z": "3"})
    message = f"Add x\n\nhelix-card : other\rHelix-Card: more\n# {'-' * 24} >8 {'-' * 24}\n\nSee-also: docs"
    candidate = prepare(desk.repository, "main", work.commit, work.base_commit, message, "card")
    assert advance(desk.repository, "main", candidate) == Landed()
    assert desk.git("log", "-1", "--format=%P%n%(trailers)") == f"{tip}\nSee-also: docs\nHelix-Card: card\n"
    assert desk.git("log", "-1", "--format=%B").lower().count("helix-card") == 1
    assert contents(desk.path).keys() >= {"x", "y", "z"}
    assert desk.git("status", "--porcelain") == ""
    later = desk.commit({"z": "4"})
    assert advance(desk.repository, "main", candidate) == Landed()
    assert prepare(desk.repository, "main", work.commit, work.base_commit, message, "card") == AlreadyThere(
        later
    )


def test_a_candidate_lands_only_on_its_own_parent(desk):
    desk.commit({"mistake": "x"})
    candidate = desk.candidate({"x": "1"})
    desk.git("reset", "-q", "--hard", "HEAD~")
    assert advance(desk.repository, "main", candidate) == BaseMoved()
    assert "mistake" not in contents(desk.path)


@pytest.mark.parametrize(
    ("card", "user", "command", "named"),
    [
        ({"a.txt": "card"}, {"a.txt": "mine"}, "", "a.txt"),
        ({"a.txt": "card"}, {"a.txt": None}, "", "a.txt"),
        ({"a.txt": None}, {"a.txt": "mine"}, "add a.txt", "a.txt"),
        ({"a.txt": None}, {"a.txt": None, "a.txt/x.log": "mine"}, "", "a.txt"),
        ({"a.txt": None}, {}, "rm --cached a.txt", "a.txt"),
        ({"a.txt": "card"}, {"a.txt": "mine"}, "update-index --assume-unchanged a.txt", "a.txt"),
        ({"a.txt": "card"}, {"a.txt": "mine"}, "update-index --skip-worktree a.txt", "a.txt"),
        ({"new file": "card"}, {"new file": "mine"}, "", "new file"),
        ({".gitignore": "", "x.log": "card"}, {"x.log": "mine"}, "", "x.log"),
        ({"out": "card"}, {"out/x.log": "mine"}, "", "out/x.log"),
        ({"out/x": "card"}, {"out": "mine"}, "", "out"),
        ({"x": "card"}, {".git/index.lock": ""}, "", "index.lock"),
        ({"x": "card"}, {}, "bisect start", "bisect"),
    ],
)
def test_what_is_in_the_way_is_named_and_left_alone(desk, card, user, command, named):
    candidate = desk.candidate(card)
    write(desk.path, user)
    if command:
        desk.git(*command.split())
    files, index = contents(desk.path), (desk.path / ".git/index").read_bytes()
    found = obstacle(desk.repository, "main", candidate)
    assert named in found
    assert advance(desk.repository, "main", candidate) == Blocked(found)
    assert (contents(desk.path), (desk.path / ".git/index").read_bytes()) == (files, index)
    assert desk.repository.tip("main") == candidate.parent


def test_a_rebase_of_the_base_holds_the_landing_until_it_ends(desk):
    desk.commit({"b.txt": "second"})
    candidate = desk.candidate({"x": "1"})
    desk.git("rebase", "--exec", "false", "HEAD~", check=False)
    assert "rebase" in advance(desk.repository, "main", candidate).detail
    desk.git("rebase", "--abort")
    assert advance(desk.repository, "main", candidate) == Landed()


def test_unrelated_edits_and_the_users_merge_settings_change_nothing(desk):
    candidate = desk.candidate({"a.txt": "card"})
    desk.git("config", "branch.main.mergeOptions", "--squash --autostash -s ours")
    desk.git("config", "merge.verifySignatures", "true")
    write(desk.path, {"b.txt": "staged"})
    desk.git("add", "b.txt")
    write(desk.path, {"b.txt": "edited", "loose": "x"})
    os.utime(desk.path / "a.txt", (1, 1))
    assert obstacle(desk.repository, "main", candidate) is None
    assert advance(desk.repository, "main", candidate) == Landed()
    assert desk.git("status", "--porcelain") == "MM b.txt\n?? loose"


def test_a_fast_forward_that_was_cut_off_before_the_branch_moved_is_finished(desk):
    candidate = desk.candidate({"a.txt": "card", "b.txt": None, "new": "x"})
    desk.git("update-index", "--refresh")
    desk.git("read-tree", "-mu", candidate.parent, candidate.commit)
    assert advance(desk.repository, "main", candidate) == Landed()
    assert desk.git("status", "--porcelain") == ""


@pytest.mark.parametrize("layout", ["other branch", "linked", "opened by link", "bare", "link of bare"])
def test_the_base_moves_wherever_it_is_checked_out(desk, tmp_path, layout):
    holder, linked, bare = None, tmp_path / "linked", tmp_path / "bare.git"
    if layout in ("other branch", "linked"):
        desk.git("switch", "-qc", "side")
    if layout == "opened by link":
        desk.git("worktree", "add", "-qb", "side", linked)
        holder, desk = desk.path, Desk(linked, desk.home)
    if "bare" in layout:
        desk.git("clone", "-q", "--bare", ".", bare)
        desk = Desk(bare, desk.home)
    if layout in ("linked", "link of bare"):
        desk.git("worktree", "add", "-q", linked, "main")
        holder = linked
    if layout == "link of bare":
        desk = Desk(linked, desk.home)
    candidate = desk.candidate({"x": "1"})
    assert advance(desk.repository, "main", candidate) == Landed()
    assert desk.repository.tip("main") == candidate.commit
    assert (desk.path / "x").exists() == (desk.path == holder)
    if holder:
        assert (contents(holder)["x"], git(holder, "status", "--porcelain")) == ("1", "")


def test_a_sha256_repository_works(tmp_path):
    desk = Desk(new_repository(tmp_path / "repo", {"a": "1"}, "--object-format=sha256"), tmp_path / "home")
    assert advance(desk.repository, "main", desk.candidate({"x": "1"})) == Landed()


def test_a_sparse_checkout_stays_sparse_while_the_card_sees_every_file(desk):
    desk.git("sparse-checkout", "set", "--sparse-index", "docs")
    assert "src/app.py" in contents(desk.card().path)
    assert advance(desk.repository, "main", desk.candidate({"src/app.py": "card"})) == Landed()
    assert not (desk.path / "src").exists()


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_only_the_landed_commit_is_signed_and_a_locked_key_fails_without_asking(desk, tmp_path):
    for name, passphrase in (("open", ""), ("locked", "secret")):
        command = ["ssh-keygen", "-q", "-a", "1", "-t", "ed25519", "-N", passphrase, "-f", tmp_path / name]
        subprocess.run(command, check=True)
    for setting in (
        ("commit.gpgsign", "true"),
        ("gpg.format", "ssh"),
        ("user.signingkey", tmp_path / "open"),
    ):
        desk.git("config", *setting)
    assert "gpgsig" in desk.git("cat-file", "commit", desk.candidate({"x": "1"}).commit)
    assert "gpgsig" not in desk.git("cat-file", "commit", "feature/card")
    desk.git("config", "user.signingkey", tmp_path / "locked")
    with pytest.raises(GitError, match="could not be signed") as raised:
        desk.candidate({"x": "2"})
    assert "was stopped" not in raised.value.message


def test_a_conflict_is_repaired_by_editing_files(desk):
    quoted = "<<<<<<< HEAD\n>>>>>>> a file may quote markers\n"
    tree = desk.card({"a.txt": "card\n", "b.txt": "card\n"})
    work = tree.commit("Work", "main")
    newer = desk.commit({"a.txt": "user\n", "b.txt": None, "theirs": "x"})
    conflict = prepare(desk.repository, "main", work.commit, work.base_commit, "Work", "card")
    assert conflict == Conflict(("a.txt", "b.txt"), conflict.detail)
    assert "modify/delete" in conflict.detail
    write(tree.path, {"leftover": "x"})
    assert tree.merge_base_in("main") == desk.worktree().merge_base_in("main") == ("a.txt", "b.txt")
    assert (tree.path / "a.txt").read_text().startswith("<<<<<<< card")
    assert tree.open("main", "feature/card").fresh
    assert tree.commit("Gave up", "main").unresolved == ("a.txt",)
    assert desk.worktree().commit("Gave up again", "main").unresolved == ("a.txt",)
    write(tree.path, {"a.txt": quoted})
    work = tree.commit("Mend", "main")
    assert (work.unresolved, work.base_commit) == ((), newer)
    assert desk.touched(work) == {"a.txt", "b.txt", "leftover"}
    assert isinstance(
        prepare(desk.repository, "main", work.commit, work.base_commit, "Work", "card"), Candidate
    )


def scribble(folder, chance, author):
    """Makes a few edits among names that collide as files, folders and ignored files."""
    written = {}
    for name in chance.sample(["a.txt", "b.txt", "src", "src/app.py", "src/x.log", "d", "d/e", "x.log"], 2):
        path = folder / name
        if path.is_dir():
            shutil.rmtree(path)
        elif path.parent.is_file():
            path.parent.unlink()
        if path.is_file() and chance.random() < 0.3:
            path.unlink()
        else:
            written[name] = f"{author} {chance.random()}"
            write(folder, {name: written[name]})
    return {name: text for name, text in written.items() if (folder / name).is_file()}


def test_the_users_files_survive_any_landing(desk):
    outcomes = set()
    for seed in range(int(os.environ.get("HELIX_TEST_SEEDS", "15"))):
        chance = random.Random(seed)
        tree = desk.card()
        scribble(tree.path, chance, "card")
        write(tree.path, {"seed": str(seed)})
        git(tree.path, "add", "-Af")
        git(tree.path, "commit", "-qm", "Work")
        work = tree.commit("Work", "main")
        candidate = prepare(desk.repository, "main", work.commit, work.base_commit, "Work", "card")
        theirs = scribble(desk.path, chance, "user")
        if chance.random() < 0.3:
            desk.git("add", "-A")
        before, found = contents(desk.path), obstacle(desk.repository, "main", candidate)
        outcome = advance(desk.repository, "main", candidate)
        assert outcome == (Blocked(found) if found else Landed()), seed
        assert contents(desk.path).items() >= (before if found else theirs).items(), seed
        outcomes.add(type(outcome))
        tree.remove(KEPT, None)
        desk.git("reset", "-q", "--hard")
        desk.git("clean", "-qfdx")
    assert outcomes == {Landed, Blocked}


def test_cards_come_land_and_go_from_many_threads(desk):
    def live(number):
        tree = desk.worktree(f"card{number}")
        tree.open("main", "feature/same-wish")
        write(tree.path, {f"file{number}": "x"})
        work = tree.commit("Work", "main")
        outcome = BaseMoved()
        while outcome == BaseMoved():
            candidate = prepare(
                desk.repository, "main", work.commit, work.base_commit, "Work", f"card{number}"
            )
            outcome = advance(desk.repository, "main", candidate)
        return outcome, tree.remove(KEPT, work.commit)

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(live, range(12))) == {(Landed(), None)}
    assert desk.git("rev-list", "--count", "main") == "13"
    assert desk.git("status", "--porcelain") == ""
    desk.assert_no_card_remains()
