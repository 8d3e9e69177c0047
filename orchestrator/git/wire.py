"""Every git command that reaches a remote. None prompts, and none forces a push."""

import os
import tempfile
from functools import cache
from pathlib import Path

from events.errors import HelixError
from orchestrator.forges.interface import Forge, ForgeError
from orchestrator.git import disk
from orchestrator.git.places import Place
from orchestrator.git.process import TIME_LIMIT_SECONDS, Git, GitError, Output
from orchestrator.git.repository import branch_ref

SEEN = "refs/helix/remote"
PROBE_SECONDS = 20
_GIVE_UP_ON_A_STALL = ("http.lowSpeedLimit=1", "http.lowSpeedTime=60")
_UNASKED = {
    "Permission denied (": "Helix asks for no passphrase: load a key that the remote accepts with `ssh-add`",
    "Host key verification failed": "connect once with `ssh`, or check the host's entry in known_hosts",
    "terminal prompts disabled": "Helix asks for no password: set the forge's token or a credential helper",
}


class RemoteError(HelixError):
    """A remote could not be reached, or refused. It is no card's fault."""


def forge_of(place: Place) -> Forge | None:
    return _forge(place.remote, place.forge)


@cache
def _forge(url: str, kind: str) -> Forge | None:
    from orchestrator.forges.finding import forge_for

    return forge_for(url, kind)


@disk.as_git_error()
def clone(place: Place) -> None:
    """Does nothing if the clone is there. One that was cut short never is."""
    path = Path(place.url)
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix="cloning-") as folder:
        options = ("--quiet", "--bare", "--single-branch", "--no-tags")
        _reach(place, Git(Path(folder)), "clone", *options, "--", place.remote, "clone")
        try:
            os.rename(Path(folder, "clone"), path)
        except OSError:
            if not path.exists():
                raise


def probe(place: Place) -> None:
    """Raises if this host cannot read the remote. It needs no clone."""
    _reach(place, Git(Path("/")), "ls-remote", "--", place.remote, "HEAD", seconds=PROBE_SECONDS)


def branches(place: Place, *names: str) -> dict[str, str]:
    """Those of these names, or all."""
    listing = _reach(
        place, place.repository.git, "ls-remote", "--heads", "--", place.remote, *map(branch_ref, names)
    )
    pairs = (line.split("\t") for line in listing.text.split("\n") if line)
    return {ref.removeprefix("refs/heads/"): commit for commit, ref in pairs}


def fetch(place: Place, branch: str) -> str | None:
    """The branch's tip on the remote, now in the clone. None if there is no such branch."""
    repository = place.repository
    # In hexadecimal, since `a` and `a/b` cannot both be refs, and the remote may have each in turn.
    ref = f"{SEEN}/{os.fsencode(branch).hex()[-200:]}"
    with repository.locks.landing:
        try:
            options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
            _reach(
                place, repository.git, "fetch", *options, "--", place.remote, f"+{branch_ref(branch)}:{ref}"
            )
        except RemoteError as error:
            if "couldn't find remote ref" in error.message:
                return None
            raise
        return repository.resolve(ref)[0]


def push(place: Place, commit: str, branch: str) -> None:
    options = ("--quiet", "--no-follow-tags", "--no-signed")
    _reach(
        place, place.repository.git, "push", *options, "--", place.remote, f"{commit}:{branch_ref(branch)}"
    )


def _reach(place: Place, git: Git, *arguments: str, seconds: float = TIME_LIMIT_SECONDS) -> Output:
    variables, hint = {}, None
    try:
        if place.remote.startswith("http") and (forge := forge_of(place)):
            variables = forge.git_environment()
    except ForgeError as error:
        # Git may have credentials of its own, or need none.
        hint = error.hint
    try:
        return git(*arguments, variables=variables, settings=_GIVE_UP_ON_A_STALL, seconds=seconds)
    except GitError as error:
        hint = hint or next((advice for words, advice in _UNASKED.items() if words in error.message), None)
        # What git adds there would push the hint out of a card's one-line reason.
        complaint = error.message.partition("fatal: Could not read from remote repository")[0]
        raise RemoteError(f"{place.remote}: {' '.join(complaint.split())}", hint) from error
