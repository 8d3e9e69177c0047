"""Links, sessions and origins, over HTTP."""

import os
import re
import signal
import subprocess
from contextlib import closing
from urllib.parse import parse_qs, urljoin

import httpx
import pytest

from orchestrator.api.paths import OPERATIONS, PREFIX, WEB
from tests.harness import HELIX, Site, eventually
from tests.rest import Rest, url_of

PUBLIC = "https://board.example.invalid"


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with closing(Site(tmp_path_factory.mktemp("web").resolve())) as site:
        site.apply("First", approvals={})
        site.serve(HELIX_PUBLIC_URL="https://Board.example.invalid:443/")
        yield site


class Tab(httpx.Client):
    """Does what the page does."""

    def __init__(self, url):
        super().__init__(base_url=url, headers={"Origin": url}, timeout=60, trust_env=False)

    def sign_in(self, link, **headers):
        token = parse_qs(link.strip().partition("?")[2])["token"][0]
        response = self.post(f"{WEB}/sign-in", json={"token": token}, headers=headers)
        if response.is_success:
            self.headers["Helix-Session"] = response.json()["proof"]
        return response

    def operate(self, name, /, **arguments):
        return self.post(f"{OPERATIONS}/{name}", json={"arguments": arguments, "user": ""})

    def status(self, **headers):
        return self.get(f"{PREFIX}/projects", headers=headers).status_code


@pytest.fixture
def tab(live):
    with Tab(url_of(live)) as tab:
        yield tab


def new_link(site, user=""):
    with Rest(site, user) as rest:
        return rest.ok("POST", "/web/links")["path"], rest.key


def test_a_link_signs_in_once_and_needs_both_halves_of_its_session(live, tab):
    link = live.helix("web", BROWSER=f"sh -c 'echo $0 > {live.folder}/opened' %s")
    assert link.startswith(f"{PUBLIC}/#/sign-in?token=") and live.card("First")["project_id"] in link
    assert (
        eventually(lambda: (live.folder / "opened").exists() and (live.folder / "opened").read_text()) == link
    )
    cookie = tab.sign_in(link).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and "Secure" not in cookie
    assert tab.operate("card_page.visitor").json()["user"] == "tester"
    assert "used already" in tab.sign_in(link).text
    assert [tab.status(), tab.status(Cookie=""), tab.status(**{"Helix-Session": ""})] == [200, 401, 401]
    assert tab.post(f"{WEB}/links").status_code == 403
    kept = "".join(f"{path}{path.read_text()}" for path in live.home.root.glob("web/*/*"))
    assert kept and not any(s in kept for s in (*tab.cookies.values(), tab.headers["Helix-Session"]))
    live.helix("web", "--sign-out")
    assert tab.status() == 401


def test_links_and_sessions_expire(live, tab):
    tab.sign_in(new_link(live)[0])
    unused, _ = new_link(live)
    for path in live.home.root.glob("web/*/*"):
        os.utime(path, (0, 0))
    assert (tab.status(), tab.sign_in(unused).status_code) == (401, 400)


def test_a_session_is_worth_what_its_key_is(live, tab):
    live.call("organizations.create", name="other")
    live.helix("org", "add-member", "reviewer", "-o", "other")
    link, key = new_link(live, "reviewer")
    tab.sign_in(link)
    assert tab.operate("projects.listing").json() == []
    assert tab.operate("organizations.create_key").status_code == 403
    with tab.stream("GET", f"{PREFIX}/events") as stream:
        live.call("organizations.revoke_key", key=key)
        assert b"data:" not in stream.read()
    assert tab.status() == 401


def test_only_our_own_names_and_origins_are_answered(live, tab):
    link, _ = new_link(live)
    assert tab.sign_in(link, Origin="http://127.0.0.1:1").status_code == 403
    tab.sign_in(link)
    for origin in (
        "null",
        "http://127.0.0.1:1",
        f"{PUBLIC}.example.invalid",
        PUBLIC.replace("https", "http"),
    ):
        assert tab.status(Origin=origin) == 403, origin
    for host in ("rebound.example.invalid", "127.0.0.1.example.invalid"):
        assert tab.status(Host=host, Origin=f"http://{host}") == 403
        assert "HELIX_PUBLIC_URL" in httpx.get(url_of(live), headers={"Host": host}, trust_env=False).text
    assert tab.status(Host="localhost:9000", Origin="http://localhost:9000") == 200
    # A proxy may pass the name on, or put its own in its place.
    assert [tab.status(Origin=PUBLIC, Host=PUBLIC[8:]), tab.status(Origin=PUBLIC)] == [200, 200]
    assert "Secure" in tab.sign_in(new_link(live)[0], Origin=PUBLIC).headers["Set-Cookie"]
    with Rest(live) as rest:
        assert rest.get("/projects", headers={"Host": "helix:8080"}).status_code == 200


def test_the_files_are_whole_and_come_with_a_strict_policy(tab):
    policy = tab.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert tab.get("/static/%2e%2e/sessions.py").status_code == 404
    tag = tab.get("/static/js/main.js").headers["ETag"]
    assert tab.get("/static/js/main.js", headers={"If-None-Match": tag}).status_code == 304
    named = re.findall(r'(?:href|src)="([^"]+)"', tab.get("/").text)
    assert len(named) <= 10, "each request costs a browser more than the code in it"
    assert {tab.get(address).status_code for address in named} == {200}
    code, icons = tab.get("/static/board.js").text, tab.get("/static/vendor/icons.js").text
    for imported in re.findall(r'(?:\bfrom |\bimport\()"([^" ]+)"', code):
        assert urljoin("/static/", imported) in named
    for icon in re.findall(r'(?:\bicon|Icon} name)="([\w-]+)"', code):
        assert f'"{icon}":' in icons


def test_a_verdict_on_a_revision_that_has_gone_is_refused(live, tab):
    tab.sign_in(new_link(live)[0])
    live.until("First", "spec_review")
    revision = tab.operate("card_page.show", card="1").json()["revision"]
    live.act("judge", "First", approved=False, comments="Again")
    live.until("First", "spec_review")
    assert tab.operate("card_page.review", card="1", revision=revision, approved=True).status_code == 409
    assert live.card("First")["status"] == "spec_review"


def test_helix_web_says_when_there_is_no_service(site):
    done = site.run("web")
    assert done.returncode == 1 and "start `helix serve`" in done.stderr


@pytest.mark.outside
def test_the_demo_serves_a_board_until_it_is_interrupted(site):
    command = [HELIX, "demo", "--web", "--keep", site.folder / "demo"]
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = demo.stdout.readline()
            with Tab(link.partition("/#")[0]) as tab:
                tab.sign_in(link)
                draft = {"title": "A visitor's own", "priority": "critical"}
                card = tab.operate("cards.create", project="spend", draft=draft, start=True).json()["id"]
                eventually(lambda: tab.operate("card_page.show", card=card).json()["gate"], every=0.5)
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
