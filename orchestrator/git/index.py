"""Moves files between a folder and git's objects, through an index that no agent touches.

Nothing here reads the folder's `.git` file or its git dir. `git add` is avoided too: it runs `git status`
inside nested repositories, and so runs the commands that their config names.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from orchestrator.git import disk, submodules
from orchestrator.git.process import Git, GitError, nul_joined
from orchestrator.git.record import SetupTraces, folders_above
from orchestrator.git.repository import SUBMODULE_MODE, Repository

MAX_NESTING = 32
MAX_SKIPPED_FOLDERS = 200
BYTECODE = "__pycache__/"
"""Running the tests writes it, whether or not git ignores it, and any two cards would conflict there."""

_WHOLE_INDEX = ("core.sparseCheckout", "core.splitIndex", "core.untrackedCache", "core.ignoreStat")


class Index:
    def __init__(self, repository: Repository, folder: Path, file: Path) -> None:
        self._repository = repository
        self._folder = folder
        self.file = file
        self._git = self._git_in(repository.common_dir)

    def check_out(self, commit: str) -> None:
        """Overwrites edits, and deletes the files that the index has and the commit lacks."""
        self._read("-u", commit)

    def switch(self, commit: str) -> None:
        """As `check_out`, but it never does without the index, and so leaves no file of an earlier commit."""
        self._git("read-tree", "--reset", "-u", commit)

    def paths(self) -> set[str]:
        return set(self._git("ls-files", "-z").fields)

    def load(self, tree: str) -> None:
        self._read(tree)

    def write_tree(self) -> str:
        return self._git("write-tree").text

    def take_in_files(self, traces: SetupTraces, flatten: Collection[str] = ()) -> None:
        """Makes the index match the folder, except for what set-up made.

        A nested repository is taken as plain files. So are the submodules in `flatten`.
        """
        entered: set[str] = set()
        nested = [f"{path}/" for path in flatten]
        for _ in range(MAX_NESTING):
            self._enter(nested)
            entered.update(nested)
            edited, new = self._list_edits(traces)
            nested = [path for path in new if path.endswith("/") and path not in entered]
            files = {path for path in new if not path.endswith("/")}
            if nested and not flatten:
                declared = submodules.declared_paths(self._repository, self._folder)
                files.update(path[:-1] for path in nested if path[:-1] in declared)
                nested = [path for path in nested if path[:-1] not in declared]
            # Where a link has replaced a folder, git refuses to look at the old paths. --replace drops them.
            paths = [path for path in edited if files.isdisjoint(folders_above(path))] + sorted(files)
            self.update(paths)
            if not nested and not any(disk.is_folder(self._folder / path) for path in edited):
                return
        raise GitError(f"{self._folder} has repositories nested more than {MAX_NESTING} deep")

    def update(self, paths: Sequence[str]) -> None:
        if paths:
            self._git(
                *("update-index", "--add", "--remove", "--replace", "-z", "--stdin"),
                feed=nul_joined(paths),
                settings=("core.fsyncMethod=batch",) if len(paths) > 8 else (),
            )

    def leave_out_changes(self, traces: SetupTraces) -> None:
        """Puts back the earlier content of each tracked file that is still as set-up left it."""
        if not traces.changed:
            return
        listing = (field.partition("\t") for field in self._git("ls-files", "-z", "--stage").fields)
        entries = {path: entry.removesuffix(" 0") for entry, _, path in listing}
        absent = self.absent_entry
        self.put(
            {path: old for path, (old, new) in traces.changed.items() if entries.get(path, absent) == new}
        )

    def untracked(self) -> frozenset[str]:
        """A folder with no tracked file in it is named once, with a closing slash."""
        return frozenset(self._git("ls-files", "-z", "--others", "--exclude-standard", "--directory").fields)

    def untracked_stamps(self) -> dict[str, str]:
        """The size and time of each untracked file, in nested repositories too. Load a tree afterwards."""
        for _ in range(MAX_NESTING):
            paths = self._git("ls-files", "-z", "--others", "--exclude-standard").fields
            nested = [path for path in paths if path.endswith("/")]
            if not nested:
                break
            self._enter(nested)
        return {path: stamp for path in paths if (stamp := disk.stamp(self._folder / path))}

    def status(self, git_dir: Path) -> list[str]:
        """The fields of a porcelain v2 status against the HEAD of `git_dir`. Empty if git cannot tell."""
        return self._git_in(git_dir)(
            *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
            *("--untracked-files=normal", "--ignore-submodules=dirty"),
            accept=(0, 128),
        ).fields

    def is_nested(self, path: str, entry: str) -> bool:
        return entry.startswith(SUBMODULE_MODE) and (self._folder / path / ".git").exists()

    @property
    def absent_entry(self) -> str:
        return f"000000 {self._repository.absent_id}"

    def put(self, entries: Mapping[str, str]) -> None:
        if entries:
            lines = (f"{entry}\t{path}" for path, entry in entries.items())
            self._git("update-index", "--replace", "-z", "--index-info", feed=nul_joined(lines))

    def _enter(self, nested: list[str]) -> None:
        # Git looks inside a nested repository only if the index has a path there. No file has this one,
        # so the next pass removes it again.
        placeholder = f"{SUBMODULE_MODE} {'1' * len(self._repository.absent_id)}"
        self.put({f"{folder}.helix-placeholder": placeholder for folder in nested})

    def _list_edits(self, traces: SetupTraces) -> tuple[list[str], list[str]]:
        # Only saves walking through the likes of node_modules: `owns` below is what decides.
        folders = [path for path in traces.made if path.endswith("/")][:MAX_SKIPPED_FOLDERS]
        skipped = ["--exclude=/" + re.sub(r"([\\*?\[])", r"\\\1", folder) for folder in folders]
        skipped.append(f"--exclude={BYTECODE}")
        fields = self._git(
            "ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard", *skipped
        ).fields
        edited = [field[2:] for field in fields if field[0] != "?"]
        return edited, [field[2:] for field in fields if field[0] == "?" and not traces.owns(field[2:])]

    def _read(self, *arguments: str) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        disk.erase(self.file.with_name(f"{self.file.name}.lock"))
        try:
            self._git("read-tree", "--reset", *arguments)
        except GitError as error:
            # The index is only a cache of file times, and a power cut can leave it unreadable.
            if "index" in error.message:
                disk.erase(self.file)
            disk.unlock(self._folder)
            self._git("read-tree", "--reset", *arguments)

    def _git_in(self, git_dir: Path) -> Git:
        options = [f"--git-dir={git_dir}", f"--work-tree={self._folder}", "-c", "core.safecrlf=false"]
        for setting in _WHOLE_INDEX:
            options += ("-c", f"{setting}=false")
        variables = {"GIT_INDEX_FILE": str(self.file), "GIT_COMMON_DIR": str(self._repository.common_dir)}
        return Git(self._folder, tuple(options), variables)
