"""Network namespaces joined by veth pairs. All are the test's own, and vanish with its processes."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

HUB = "10.0.0.1"
NOBODY = "02:00:00:00:00:00"
_INSIDE = "HELIX_TEST_NAMESPACE"


def _tool(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    assert found, f"this test needs {name} (iproute2, util-linux), and so Linux"
    return found


def _ip(arguments, inside=()):
    subprocess.run([*inside, _tool("ip"), *arguments.split()], check=True)


def ran_apart(request):
    """Runs the test again in a network namespace, so that it leaves the machine's own alone.

    False in that second run, which is to do the work.
    """
    if os.environ.get(_INSIDE):
        return False
    as_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    pytest = [sys.executable, "-m", "pytest", "-qs", "-m", "", "-p", "no:cacheprovider", request.node.nodeid]
    pytest.append(f"--basetemp={request.getfixturevalue('tmp_path') / 'inside'}")
    done = subprocess.run(
        [_tool("unshare"), "--net", *as_user, *pytest],
        cwd=request.config.rootpath,
        env=os.environ | {_INSIDE: "1"},
    )
    assert done.returncode == 0, "it failed in its namespace, or this user may not make one: see its output"
    return True


class Link:
    """A namespace, and its cable to the hub."""

    def __init__(self, number, pid):
        self._name, self._address = f"veth{number}", f"10.0.0.{number + 1}"
        self._enter = [_tool("nsenter"), f"--target={pid}", "--net"]
        _ip(f"link add {self._name} type veth peer name eth0 netns {pid}")
        for device, own, peer, inside in self._ends():
            _ip(f"address add {own} peer {peer} dev {device}", inside)
            _ip(f"link set {device} up", inside)
        _ip("link set lo up", self._enter)

    def inside(self, *hidden):
        """A command that runs another in the namespace, where these folders are empty."""
        mount = f'{_tool("mount")} -t tmpfs none "$1" || exit'
        hide = f'while [ "$1" != -- ]; do {mount}; shift; done; shift; exec "$@"'
        return [
            *self._enter,
            _tool("unshare"),
            "--mount",
            "/bin/sh",
            "-c",
            hide,
            "sh",
            *map(str, hidden),
            "--",
        ]

    def cut(self):
        """Packets vanish both ways, and neither end is told."""
        for device, _, peer, inside in self._ends():
            _ip(f"neighbour replace {peer} lladdr {NOBODY} dev {device} nud permanent", inside)

    def mend(self):
        for device, _, peer, inside in self._ends():
            _ip(f"neighbour delete {peer} dev {device}", inside)

    def _ends(self):
        return [(self._name, HUB, self._address, ()), ("eth0", self._address, HUB, self._enter)]


@contextmanager
def links(count):
    assert os.environ.get(_INSIDE), "call `ran_apart` first"
    _ip("link set lo up")
    with ExitStack() as stack:
        made = []
        for number in range(1, count + 1):
            # It keeps the namespace until its input is closed.
            command = [_tool("unshare"), "--net", "sh", "-c", "echo; read -r _"]
            keeper = stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
            keeper.stdout.readline()
            made.append(Link(number, keeper.pid))
        yield made
