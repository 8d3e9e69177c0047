"""A real sshd of a test's own, on loopback, with keys made for it. It lets in only the user who runs it."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.harness import eventually
from tests.ports import reserved_port

HOST = "box"

_SERVER = """\
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/user_key.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
PrintLastLog no
SetEnv HOME={folder}/home SHELL=/bin/sh {variables}
{settings}
"""
_CLIENT = """\
Host {host}
  HostName 127.0.0.1
  Port {port}
Host *
  User {user}
  IdentityFile {folder}/user_key
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile {folder}/known_hosts
  GlobalKnownHostsFile /dev/null
  StrictHostKeyChecking yes
  BatchMode yes
"""


def _program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    assert found, f"these tests need OpenSSH's `{name}`"
    return found


class SshServer:
    """`command` reaches it as `HOST`. ssh finds its own files by the user's account, and not by HOME."""

    def __init__(self, folder):
        self.folder, self.port, self.process = folder, reserved_port(), None
        self.home, self.log = folder / "home", folder / "sshd.log"
        self.home.mkdir()
        for key in ("host_key", "user_key"):
            keygen = [_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
            subprocess.run(keygen, check=True, timeout=60)
        (folder / "known_hosts").write_text(
            f"[127.0.0.1]:{self.port} {(folder / 'host_key.pub').read_text()}"
        )
        client = _CLIENT.format(host=HOST, port=self.port, folder=folder, user=getpass.getuser())
        (folder / "ssh_config").write_text(client)
        self.command = [_program("ssh"), "-F", str(folder / "ssh_config")]

    def put_ssh_in(self, programs):
        (programs / "ssh").write_text(f'#!/bin/sh\nexec {shlex.join(self.command)} "$@"\n')
        (programs / "ssh").chmod(0o755)

    def start(self, *settings, **variables):
        """`settings` are lines of sshd_config, and `variables` are set in each session."""
        self.stop()
        config = _SERVER.format(
            port=self.port,
            folder=self.folder,
            settings="\n".join(settings),
            variables=" ".join(f'"{name}={value}"' for name, value in variables.items()),
        )
        (self.folder / "sshd_config").write_text(config)
        if os.getuid() == 0:
            # Run by root, it wants the empty folder that its package's service would have made.
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        self.process = subprocess.Popen(
            [_program("sshd"), "-D", "-f", self.folder / "sshd_config", "-E", self.log],
            env={},
            stdin=subprocess.DEVNULL,
        )
        eventually(self._answers)

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()
            self.process = None

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def running_sshd(*settings, **variables):
    with tempfile.TemporaryDirectory(prefix="sshd-") as folder:
        server = SshServer(Path(folder))
        try:
            server.start(*settings, **variables)
            yield server
        finally:
            server.stop()
