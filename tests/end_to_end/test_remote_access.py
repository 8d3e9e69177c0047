"""Remotes that want a key, a passphrase or a password, and who may name a remote at all."""

import getpass
import os
import pty
import shlex
import subprocess

import pytest

from tests.fake_github import running_github
from tests.harness import HELIX, quick
from tests.remote import Remote
from tests.rest import Rest
from tests.ssh_server import HOST, running_sshd


@pytest.fixture
def sshd(site):
    with running_sshd() as server:
        # As a user's own set-up is: ssh may ask.
        config = server.folder / "ssh_config"
        config.write_text(config.read_text().replace("BatchMode yes", "BatchMode no"))
        site.environment["GIT_SSH_COMMAND"] = shlex.join(server.command)
        yield server
        site.close()


def refusal_at_a_terminal(site, url):
    """With a controlling terminal and an askpass program, both of which would wait for ever."""
    askpass = site.folder / "askpass"
    askpass.write_text("#!/bin/sh\nsleep 600\n")
    askpass.chmod(0o755)
    asking = dict.fromkeys(("SSH_ASKPASS", "GIT_ASKPASS"), str(askpass)) | {"SSH_ASKPASS_REQUIRE": "force"}
    site.git("config", "--global", "core.askPass", str(askpass))
    ours, theirs = pty.openpty()
    try:
        done = subprocess.run(
            ["setsid", "--ctty", "--wait", HELIX, "apply", "-f", site.project_file(repository={"url": url})],
            env=site.environment | asking,
            stdin=theirs,
            capture_output=True,
            text=True,
            timeout=60,
        )
    finally:
        os.close(ours)
        os.close(theirs)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert not list((site.home.root / "clones").glob("*/*"))
    return done.stderr


def lock(key, old="", new="a long passphrase"):
    subprocess.run(["ssh-keygen", "-p", "-P", old, "-N", new, "-f", key], check=True, capture_output=True)


@pytest.mark.outside
def test_a_card_lands_over_ssh_and_waits_while_the_key_is_locked(site, sshd):
    remote, key = Remote(site), sshd.folder / "user_key"
    url = f"ssh://127.0.0.1:{sshd.port}{remote.path}"
    site.helix("apply", "-f", site.project_file(quick("a"), repository={"url": url}))
    lock(key)
    site.serve()
    site.until("a", reason="ssh-add")
    lock(key, "a long passphrase", "")
    squashed = remote.squash(remote.proposed("a"))
    assert site.until("a", "done")["merge_commit_hash"] == squashed
    assert site.attempts("a", "implement") == [1]


@pytest.mark.outside
def test_ssh_never_asks_for_a_passphrase_or_about_a_new_host(site, sshd):
    url = f"{getpass.getuser()}@{HOST}:{Remote(site).path}"
    lock(sshd.folder / "user_key")
    assert "ssh-add" in refusal_at_a_terminal(site, url)

    config = sshd.folder / "ssh_config"
    config.write_text(config.read_text().replace("Checking yes", "Checking ask"))
    (sshd.folder / "known_hosts").unlink()
    assert "known_hosts" in refusal_at_a_terminal(site, url)


def test_git_never_asks_for_a_password(site):
    with running_github() as server:
        assert "credential helper" in refusal_at_a_terminal(site, server.repository().url)


def test_a_member_may_not_name_a_url_nor_change_how_work_lands_on_one(site):
    remote, other = Remote(site), (site.repo / ".git").as_uri()
    site.helix("org", "create", "ours")
    site.helix("org", "add-member", "member", "-o", "ours")
    site.helix("apply", "-f", site.project_file(repository={"url": remote.url}), "-o", "ours")
    site.serve()
    clones = os.listdir(site.home.root / "clones")
    with Rest(site, "member") as member:

        def apply(**spec):
            path = site.project_file(**{"repository": {"url": remote.url}} | spec)
            return site.run("apply", "-f", path, "-o", "ours", **member.variables)

        assert apply().returncode == 0
        for change in ({"repository": {"url": other}}, {"landing": "push"}, {"auto_merge": True}):
            assert "only this Helix home's owner" in apply(**change).stderr
    assert os.listdir(site.home.root / "clones") == clones
