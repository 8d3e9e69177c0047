"""How large a change is."""

from orchestrator.git.repository import Repository


def size_of(repository: Repository, old: str, new: str) -> tuple[int, int]:
    """The lines added plus those deleted, and the files. A binary file has no lines."""
    rows = repository.git("diff-tree", "-r", "--numstat", "--find-renames", old, new).data.splitlines()
    return sum(int(count) for row in rows for count in row.split(b"\t")[:2] if count.isdigit()), len(rows)
