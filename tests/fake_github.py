"""A loopback GitHub Enterprise: the REST routes that Helix uses, and git's smart HTTP over real repositories.

Each request and response is checked against GitHub's OpenAPI description, which also supplies the fields
that are not set here. A mismatch fails the test. The behaviour behind them is imitated.
`tests/gitea_server.py` has the same methods.
"""

import hashlib
import itertools
import json
import os
import re
import secrets
import subprocess
import tempfile
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.github_api import operation_for

PERMISSIONS = {"owner": "admin", "writer": "write", "reader": "read", "linter[bot]": "write"}
VERDICTS = {
    "approve": "APPROVED",
    "changes": "CHANGES_REQUESTED",
    "comment": "COMMENTED",
    "pending": "PENDING",
}
GIT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "forge" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "forge@example.com" for role in ("AUTHOR", "COMMITTER")},
}
ROUTES = [
    ("GET", r"/pulls", "_list_pulls"),
    ("POST", r"/pulls", "_create_pull"),
    ("GET", r"/pulls/(\d+)", "_get_pull"),
    ("PATCH", r"/pulls/(\d+)", "_edit_pull"),
    ("PUT", r"/pulls/(\d+)/merge", "_merge_pull"),
    (
        "GET",
        r"/(pulls/\d+/reviews|pulls/\d+/comments|issues/\d+/comments|check-runs/\d+/annotations)",
        "_list",
    ),
    ("GET", r"/commits/(\w+)/check-runs", "_check_runs"),
    ("GET", r"/commits/(\w+)/status", "_combined_status"),
    ("GET", r"/collaborators/([^/]+)/permission", "_permission"),
    ("GET", r"/issues", "_list_issues"),
]


class Refused(Exception):
    def __init__(self, status, message, errors=(), headers=None):
        self.status, self.headers = status, headers or {}
        self.body = {"message": message, **({"errors": list(errors)} if errors else {})}


def _git(folder, *arguments, check=True):
    done = subprocess.run(
        ["git", *arguments], cwd=folder, env=GIT_ENVIRONMENT, capture_output=True, text=True, timeout=60
    )
    assert not (check and done.returncode), done.stderr
    return None if done.returncode else done.stdout.strip()


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _user(login):
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"id": list(PERMISSIONS).index(login) + 1, "login": login, "type": kind}


def _invalid(**error):
    return Refused(422, "Validation Failed", [{"resource": "PullRequest", **error}])


class FakeRepository:
    kind = "github"

    def __init__(self, server, name):
        self.server, self.folder = server, server.folder / "owner" / f"{name}.git"
        self.page = f"{server.url}/owner/{name}"
        self.url, self.token = f"{self.page}.git", server.token
        self.environment = {"GH_HOST": server.url, "GH_ENTERPRISE_TOKEN": self.token}
        self._ids, self._numbers = itertools.count(1), itertools.count(1)
        self._pulls, self._issues, self._lists, self._statuses, self._runs = {}, {}, {}, {}, {}
        self._needs_approval, self._forbidden, self._trees = False, set(), {}
        with tempfile.TemporaryDirectory() as work:
            _git(work, "init", "--initial-branch=main")
            Path(work, "README.md").write_text(f"# {name}\n")
            _git(work, "add", ".")
            _git(work, "commit", "-m", "Initial commit")
            _git(work, "clone", "--bare", "--config=receive.autoGC=false", ".", str(self.folder))

    def pulls(self):
        """As the API gives them, oldest first."""
        with self.server.lock:
            return [self._pull(number) for number in self._pulls]

    def status(self, commit, state, name="tests", description="", url=""):
        status = {"context": name, "state": state, "description": description, "target_url": url or None}
        self._statuses.setdefault(commit, {})[name] = status

    def check_run(self, commit, conclusion, name="build", summary=None, annotations=()):
        """Still running if `conclusion` is None. Each of `annotations` is (path, line, text)."""
        run = next(self._ids)
        self._lists[f"check-runs/{run}/annotations"] = [
            {"path": path, "start_line": line, "message": text} for path, line, text in annotations
        ]
        self._runs.setdefault(commit, {})[name] = {
            "id": run,
            "name": name,
            "status": "completed" if conclusion else "in_progress",
            "conclusion": conclusion,
            "html_url": f"{self.page}/runs/{run}",
            "output": {
                "title": None,
                "summary": summary,
                "text": None,
                "annotations_count": len(annotations),
            },
        }

    def comment(self, number, text, by="writer"):
        self._add(f"issues/{number}/comments", by, text, created_at=_now())

    def review(self, number, verdict, text, by="writer", lines=()):
        """`verdict` is approve, changes, comment or pending, and each of `lines` is (path, line, text)."""
        submitted = {} if verdict == "pending" else {"submitted_at": _now()}
        with self.server.lock:
            review = self._add(f"pulls/{number}/reviews", by, text, state=VERDICTS[verdict], **submitted)
            for path, line, body in lines:
                place = {"path": path, "line": line, "original_line": line, "pull_request_review_id": review}
                self._add(f"pulls/{number}/comments", by, body, created_at=_now(), **place)

    def request_changes(self, number, text, by="writer", lines=()):
        self.review(number, "changes", text, by, lines)

    def require_approval(self):
        self._needs_approval = True

    def forbid_squash(self):
        self._forbidden.add("squash")

    def forbid_merge_commits(self):
        self._forbidden.add("merge")

    def merge(self, number, style="squash"):
        with self.server.lock:
            self._merge_pull({"merge_method": style}, number)

    def close(self, number):
        with self.server.lock:
            (self._issues.get(number) or self._pull(number))["state"] = "closed"

    def issue(self, title, body="", labels=()):
        with self.server.lock:
            number = next(self._numbers)
            self._issues[number] = {
                "number": number,
                "title": title,
                "body": body or None,
                "state": "open",
                "labels": [{"name": name} for name in labels],
                "html_url": f"{self.page}/issues/{number}",
            }
            return number

    def _add(self, path, by, text, /, **fields):
        item = {"id": next(self._ids), "user": _user(by), "body": text, **fields}
        self._lists.setdefault(path, []).append(item)
        return item["id"]

    def _tip(self, branch):
        with suppress(OSError):
            return (self.folder / "refs/heads" / branch).read_text().strip()
        return _git(self.folder, "rev-parse", "--verify", f"refs/heads/{branch}", check=False)

    def _pull(self, number):
        pull = self._pulls.get(int(number))
        if not pull:
            raise Refused(404, "Not Found")
        if pull["state"] == "open":
            for side in (pull["head"], pull["base"]):
                side["sha"] = self._tip(side["ref"]) or side["sha"]
            if not self._tip(pull["head"]["ref"]):
                pull["state"] = "closed"
        return pull

    def _merged_tree(self, pull):
        if (sides := (pull["base"]["sha"], pull["head"]["sha"])) not in self._trees:
            self._trees[sides] = _git(self.folder, "merge-tree", "--write-tree", *sides, check=False)
        return self._trees[sides]

    def _list_pulls(self, given):
        return [
            pull
            for pull in reversed(self.pulls())
            if given.get("state", "open") in ("all", pull["state"])
            and given.get("head") in (None, pull["head"]["label"])
            and given.get("base") in (None, pull["base"]["ref"])
        ]

    def _create_pull(self, given):
        sides = {}
        for side in ("head", "base"):
            ref = given[side]
            if not (sha := self._tip(ref)):
                raise _invalid(field=side, code="invalid")
            sides[side] = {"ref": ref, "label": f"owner:{ref}", "sha": sha, "repo": {"id": 1}}
        if self._list_pulls({"head": sides["head"]["label"], "base": given["base"]}):
            raise _invalid(code="custom", message=f"A pull request already exists for owner:{given['head']}.")
        if not _git(self.folder, "rev-list", f"{sides['base']['sha']}..{sides['head']['sha']}"):
            raise _invalid(code="custom", message=f"No commits between {given['base']} and {given['head']}")
        if len(given.get("body", "")) > 65536:
            raise _invalid(code="custom", message="body is too long (maximum is 65536 characters)")
        number = next(self._numbers)
        self._pulls[number] = {
            "number": number,
            "html_url": f"{self.page}/pull/{number}",
            "title": given["title"],
            "body": given.get("body"),
            "state": "open",
            "merged_at": None,
            # Until the merge, GitHub puts a trial merge here, which is on no branch.
            "merge_commit_sha": "f" * 40,
            **sides,
        }
        return self._get_pull({}, number)

    def _get_pull(self, given, number):
        pull = self._pull(number)
        return {**pull, "mergeable": bool(self._merged_tree(pull)) if pull["state"] == "open" else None}

    def _edit_pull(self, given, number):
        self._pull(number).update({key: given[key] for key in ("title", "body", "state") if key in given})
        return self._get_pull({}, number)

    def _merge_pull(self, given, number):
        pull, style = self._pull(number), given.get("merge_method", "merge")
        base, head = pull["base"]["sha"], pull["head"]["sha"]
        verdicts = [review["state"] for review in self._list({}, f"pulls/{number}/reviews")]
        if given.get("sha", head) != head:
            raise Refused(409, "Head branch was modified. Review and try the merge again.")
        if style in self._forbidden:
            kind = "Squash merges" if style == "squash" else "Merge commits"
            raise Refused(405, f"{kind} are not allowed on this repository.")
        if self._needs_approval and "APPROVED" not in verdicts:
            raise Refused(405, "At least 1 approving review is required by reviewers with write access.")
        if pull["state"] != "open" or not (tree := self._merged_tree(pull)):
            raise Refused(405, "Pull Request is not mergeable")
        if style == "rebase":
            commit = self._rebased(base, head)
        else:
            parents = ["-p", base] if style == "squash" else ["-p", base, "-p", head]
            title = given.get("commit_title") or f"{pull['title']} (#{number})"
            message = f"{title}\n\n{given.get('commit_message', '')}".strip()
            commit = _git(self.folder, "commit-tree", tree, *parents, "-m", message)
        _git(self.folder, "update-ref", f"refs/heads/{pull['base']['ref']}", commit, base)
        pull.update(state="closed", merged_at=_now(), merge_commit_sha=commit)
        return {"sha": commit, "merged": True, "message": "Pull Request successfully merged"}

    def _rebased(self, base, head):
        with tempfile.TemporaryDirectory() as work:
            _git(self.folder, "worktree", "add", "--detach", work, head)
            _git(work, "rebase", "--force-rebase", base)
            return _git(work, "rev-parse", "HEAD")

    def _list(self, given, path):
        return list(self._lists.get(path, []))

    def _check_runs(self, given, commit):
        runs = list(self._runs.get(commit, {}).values())
        return {"total_count": len(runs), "check_runs": runs}

    def _combined_status(self, given, commit):
        statuses = list(self._statuses.get(commit, {}).values())
        states = {status["state"] for status in statuses}
        state = (
            "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
        )
        return {"state": state, "total_count": len(statuses), "statuses": statuses}

    def _permission(self, given, login):
        if login not in PERMISSIONS:
            raise Refused(404, f"{login} is not a user")
        return {"permission": PERMISSIONS[login], "user": _user(login)}

    def _list_issues(self, given):
        pulls = [
            {key: pull[key] for key in ("number", "title", "body", "state", "html_url")}
            | {"labels": [], "pull_request": {"html_url": pull["html_url"]}}
            for pull in self.pulls()
        ]
        wanted = set(filter(None, given.get("labels", "").lower().split(",")))
        found = [
            issue
            for issue in [*self._issues.values(), *pulls]
            if given.get("state", "open") in ("all", issue["state"])
            and wanted <= {label["name"].lower() for label in issue["labels"]}
        ]
        return sorted(found, key=lambda issue: issue["number"], reverse=given.get("direction") != "asc")


class FakeGitHub(ThreadingHTTPServer):
    """`requests` holds (method, path, status) for each API call, and `page_size` is the most on a page."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.url = Path(folder), f"http://127.0.0.1:{self.server_port}"
        self.token, self.lock = f"fake_{secrets.token_hex(16)}", threading.RLock()
        self.repositories, self.requests, self.page_size, self.refusal = {}, [], 5, None
        self.mismatches = []

    def repository(self):
        """Private, with one commit on `main`."""
        name = f"repository-{len(self.repositories) + 1}"
        self.repositories[name] = FakeRepository(self, name)
        return self.repositories[name]

    def trip_rate_limit(self, reset):
        """`reset` is the epoch second that is announced. The limit holds until `recover`."""
        headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(reset))}
        self.refuse(403, "API rate limit exceeded for user ID 1.", headers)

    def refuse(self, status, message, headers=None):
        self.refusal = (status, message, (), headers)

    def recover(self):
        self.refusal = None

    def answer(self, method, path, given, authorization):
        if authorization not in (f"token {self.token}", f"Bearer {self.token}"):
            raise Refused(401, "Bad credentials")
        if self.refusal:
            raise Refused(*self.refusal)
        place = re.fullmatch(r"/api/v3/repos/owner/([^/]+)(/.*)", path)
        if place and place[1] in self.repositories:
            for its_method, pattern, name in ROUTES:
                if its_method == method and (match := re.fullmatch(pattern, place[2])):
                    return getattr(self.repositories[place[1]], name)(given, *match.groups())
        raise Refused(404, "Not Found")


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        url, content = urlsplit(self.path), self._content()
        if not url.path.startswith("/api/"):
            return self._serve_git(url, content)
        try:
            return self._serve_api(url, json.loads(content) if content else None)
        except AssertionError as mismatch:
            self.server.mismatches.append(str(mismatch))
            return self._reply(500, {}, str(mismatch).encode())

    def _serve_api(self, url, sent):
        operation, query = (
            operation_for(self.command, url.path.removeprefix("/api/v3")),
            dict(parse_qsl(url.query)),
        )
        operation.check_request(query, sent)
        given = sent or query
        with self.server.lock:
            try:
                body = self.server.answer(
                    self.command, unquote(url.path), given, self.headers["Authorization"]
                )
                status = 201 if self.command == "POST" else 200
                body, headers = self._paged(url.path, given, body)
            except Refused as refused:
                status, body, headers = refused.status, refused.body, refused.headers
            content = json.dumps(operation.response(status, body)).encode()
            if self.command == "GET" and status == 200:
                headers["ETag"] = f'W/"{hashlib.sha256(content).hexdigest()}"'
                if self.headers["If-None-Match"] == headers["ETag"]:
                    status, content = 304, b""
            self.server.requests.append((self.command, url.path, status))
        return self._reply(status, {"Content-Type": "application/json", **headers}, content)

    do_GET = do_POST = do_PATCH = do_PUT = handle_any

    def log_message(self, *arguments):
        """Kept out of the tests' output."""

    def _paged(self, path, given, body):
        key = (
            None
            if isinstance(body, list)
            else next((k for k in ("check_runs", "statuses") if k in body), None)
        )
        items = body[key] if key else body
        if not isinstance(items, list):
            return body, {}
        size, page = min(int(given.get("per_page", 30)), self.server.page_size), int(given.get("page", 1))
        link = f'<{self.server.url}{path}?{urlencode({**given, "page": page + 1})}>; rel="next"'
        shown = items[(page - 1) * size : page * size]
        return {**body, key: shown} if key else shown, {"Link": link} if len(items) > page * size else {}

    def _content(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        content = b""
        while size := int(self.rfile.readline(), 16):
            content += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return content

    def _serve_git(self, url, content):
        expected = "Basic " + b64encode(f"x-access-token:{self.server.token}".encode()).decode()
        if self.headers["Authorization"] != expected:
            return self._reply(401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b"")
        # It speaks git's first protocol, in which a fetch that finds nothing new is one request.
        environment = {
            **GIT_ENVIRONMENT,
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "owner",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(content)),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=content, env=environment, capture_output=True, timeout=60
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self._reply(int(headers.pop("Status", "200").split()[0]), headers, body)

    def _reply(self, status, headers, content):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


@contextmanager
def running_github():
    with tempfile.TemporaryDirectory(prefix="github-") as folder, FakeGitHub(folder) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True)
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
            assert not server.mismatches, server.mismatches[:3]
