"""A real Gitea of a test's own, on loopback. `tests/fake_github.py` has the same methods."""

import getpass
import itertools
import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.harness import eventually
from tests.ports import reserved_port

TOOLS = Path(__file__).parent.parent / ".tools/gitea/bin"
USERS = ("owner", "writer", "reader")
PAGE_SIZE = 5
CONFIG = """\
RUN_USER = {user}
RUN_MODE = prod
WORK_PATH = {folder}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = {page_size}
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class GiteaServer:
    def __init__(self, folder):
        self.folder, self.process, self.tokens = Path(folder), None, {}
        self._names = (f"repository-{number}" for number in itertools.count(1))
        self._http = httpx.Client(timeout=60, trust_env=False)

    def start(self):
        program = shutil.which("gitea", path=TOOLS) or shutil.which("gitea")
        assert program, "these tests need gitea in .tools/gitea/bin or on the PATH"
        port = reserved_port()
        self.url, user = f"http://127.0.0.1:{port}", getpass.getuser()
        config, log = self.folder / "app.ini", self.folder / "gitea.log"
        config.write_text(CONFIG.format(user=user, folder=self.folder, port=port, page_size=PAGE_SIZE))
        gitea = [program, "--config", str(config), "--work-path", str(self.folder)]
        place = {
            "cwd": self.folder,
            "env": {"PATH": os.environ["PATH"], "HOME": str(self.folder), "USER": user},
        }
        with log.open("w") as output:
            self.process = subprocess.Popen([*gitea, "web"], stdout=output, stderr=output, **place)
        eventually(lambda: self._answers(log), every=0.1)
        for name in USERS:
            password = secrets.token_hex(12)
            account = ["--username", name, "--password", password, "--email", f"{name}@example.com"]
            create = [*gitea, "admin", "user", "create", *account, "--must-change-password=false"]
            subprocess.run(create, check=True, capture_output=True, timeout=60, **place)
            made = self._http.post(
                f"{self.url}/api/v1/users/{name}/tokens",
                auth=(name, password),
                json={"name": "tests", "scopes": ["all"]},
            )
            self.tokens[name] = made.raise_for_status().json()["sha1"]

    def kill(self):
        self._http.close()
        if self.process:
            self.process.kill()
            self.process.wait()

    def repository(self, organisation=None):
        """Private, with one commit on `main`."""
        if organisation:
            self.ask("POST", "/orgs", {"username": organisation})
        made = self.ask(
            "POST",
            f"/orgs/{organisation}/repos" if organisation else "/user/repos",
            {"name": next(self._names), "private": True, "auto_init": True, "default_branch": "main"},
        )
        repository = GiteaRepository(self, made["full_name"])
        repository.ask("PUT", "/collaborators/writer", {"permission": "write"})
        repository.ask("PUT", "/collaborators/reader", {"permission": "read"})
        return repository

    def send(self, method, path, body=None, by="owner"):
        headers = {"Authorization": f"token {self.tokens[by]}"}
        return self._http.request(method, f"{self.url}/api/v1{path}", json=body, headers=headers)

    def ask(self, method, path, body=None, by="owner"):
        response = self.send(method, path, body, by)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def _answers(self, log):
        assert self.process.poll() is None, log.read_text()
        try:
            return self._http.get(f"{self.url}/api/healthz").is_success
        except httpx.TransportError:
            return False


class GiteaRepository:
    kind = "gitea"

    def __init__(self, server, full_name):
        self.server, self._path, self._labels = server, f"/repos/{full_name}", {}
        self.url, self.token = f"{server.url}/{full_name}.git", server.tokens["owner"]
        self.environment = {"GITEA_URL": server.url, "GITEA_TOKEN": self.token}

    def ask(self, method, path, body=None, by="owner"):
        return self.server.ask(method, self._path + path, body, by)

    def pulls(self):
        """As the API gives them, oldest first."""
        pages = (self.ask("GET", f"/pulls?state=all&page={page}") for page in itertools.count(1))
        return sorted(itertools.chain(*itertools.takewhile(bool, pages)), key=lambda pull: pull["number"])

    def status(self, commit, state, name="tests", description="", url=""):
        body = {"state": state, "context": name, "description": description, "target_url": url}
        self.ask("POST", f"/statuses/{commit}", body)

    def comment(self, number, text, by="writer"):
        self.ask("POST", f"/issues/{number}/comments", {"body": text}, by)

    def review(self, number, verdict, text, by="writer", lines=()):
        """`verdict` is approve, changes, comment or pending, and each of `lines` is (path, line, text)."""
        event = {"approve": "APPROVED", "changes": "REQUEST_CHANGES"}.get(verdict, verdict.upper())
        comments = [{"path": path, "new_position": line, "body": body} for path, line, body in lines]
        self.ask("POST", f"/pulls/{number}/reviews", {"event": event, "body": text, "comments": comments}, by)

    def request_changes(self, number, text, by="writer", lines=()):
        self.review(number, "changes", text, by, lines)

    def require_approval(self):
        self.ask("POST", "/branch_protections", {"rule_name": "main", "required_approvals": 1})

    def forbid_squash(self):
        self.ask("PATCH", "", {"has_pull_requests": True, "allow_squash_merge": False})

    def forbid_merge_commits(self):
        self.ask("PATCH", "", {"has_pull_requests": True, "allow_merge_commits": False})

    def merge(self, number, style="squash"):
        # Gitea refuses until its check for conflicts, which runs in the background, has ended.
        path = f"{self._path}/pulls/{number}/merge"
        eventually(lambda: self.server.send("POST", path, {"Do": style}).is_success, every=0.2)

    def close(self, number):
        self.ask("PATCH", f"/issues/{number}", {"state": "closed"})

    def issue(self, title, body="", labels=()):
        for name in set(labels) - set(self._labels):
            self._labels[name] = self.ask("POST", "/labels", {"name": name, "color": "#cccccc"})["id"]
        ids = [self._labels[name] for name in labels]
        return self.ask("POST", "/issues", {"title": title, "body": body, "labels": ids})["number"]


@contextmanager
def running_gitea():
    with tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True) as folder:
        server = GiteaServer(folder)
        try:
            server.start()
            yield server
        finally:
            server.kill()
