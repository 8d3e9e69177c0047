"""What people and agents write stays text, and another origin's page gets nothing."""

import shlex
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.outside, pytest.mark.timeout(400)]

TAG = "<img src=x onerror=alert(1)>"
MARKDOWN = f"{TAG}\n\n<script>alert(2)</script>\n\n[a](javascript:alert(3)) ![b](/healthz)\n\n- [ ] {TAG}\n"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(4)"></svg>'
PAGE = "<!doctype html><script>alert(5)</script>"
_LIVE = "#app :is(script, iframe, img[src=x], img[src='/healthz'], [onerror], [onload], a[href^=javascript])"


def test_script_in_every_field_and_attachment_stays_inert(site, visit):
    site.apply(name=TAG, approvals={}, auto_start_backlog_tasks=False)
    text, tag = shlex.quote(MARKDOWN), shlex.quote(TAG)
    talk = f"printf %s {text}; echo '$' {tag}; echo '   ' {tag}; board status . {tag}"
    spec = f'for name in requirements design tasks; do printf %s {text} > "$HELIX_SPEC_DIR/$name.md"; done'
    site.script("any", "spec", f"{talk}; {spec}")
    site.script("any", "implement", f"{talk}; printf %s {text} > {tag}")
    site.serve()
    page = visit.sign_in().page

    def is_text_in(selector):
        expect(page.locator(selector).first).to_contain_text(TAG)
        expect(page.locator(_LIVE)).to_have_count(0)

    visit.button("New card").click()
    for field, value in (("Title", TAG), ("Description", MARKDOWN), ("Labels", TAG)):
        page.get_by_label(field).fill(value)
    files = {f"{TAG}.svg": SVG, "page.html": PAGE}
    page.get_by_label("Attachments").set_input_files(
        [
            {"name": name, "mimeType": "text/html", "buffer": content.encode()}
            for name, content in files.items()
        ]
    )
    visit.button("Create and start").click()
    page.get_by_label("Search cards").fill(TAG)
    for selector in (".switcher", ".tile h3", ".tile .chip", ".needs"):
        is_text_in(selector)
    page.locator(".tile").click()
    page.get_by_label("Comments for the agent").fill(TAG)
    page.get_by_role("link", name="Spec", exact=True).click()
    for selector in ("h1", ".document", ".checklist", ".attachments"):
        is_text_in(selector)
    visit.button("Approve").click()
    page.get_by_role("link", name="Changes").click()
    for selector in (".diff-file summary", ".diff-line"):
        is_text_in(selector)
    page.get_by_role("link", name="Transcript").click()
    for selector in (".block", ".tool summary", ".tool pre"):
        is_text_in(selector)
    page.get_by_role("link", name="Overview").click()
    page.get_by_label("A note for").fill(TAG)
    visit.button("Add note").click()
    for selector in (".markdown", ".conversation li", ".conversation li + li"):
        is_text_in(selector)

    expect(page.locator(".thumbnail img")).to_have_js_property("naturalWidth", 9)
    for name, content in files.items():
        with page.expect_download() as download:
            page.get_by_title(f"Download {name}").click()
        assert download.value.path().read_text() == content
    page.keyboard.press("h")
    is_text_in(".scrubber-event")
    page.keyboard.press("f")
    expect(page.get_by_text("Lead time").first).to_be_visible()
    expect(page.locator(_LIVE)).to_have_count(0)
    assert visit.errors == []

    # Were a later change to hand such text to the parser, the policy would refuse it.
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("text => document.body.insertAdjacentHTML('beforeend', text)", TAG)


@contextmanager
def _neighbour():
    """On another port of the same host, as a card's preview is. It keeps the cookies that it gets."""
    cookies = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers.get("Cookie", ""))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<!doctype html><title>A preview</title><body>")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port, cookies
        server.shutdown()


_TRY = """async ([url, body, proof]) => {
  const tried = (path, options) => fetch(url + path, {credentials: "include", ...options})
    .then(answer => answer.text(), () => "");
  const post = {method: "POST", body};
  const read = await Promise.all([
    tried("/api/v1/projects"),
    tried("/api/v1/projects", {headers: {"Helix-Session": proof}}),
    tried("/api/v1/operations/cards.create", {...post, mode: "no-cors"}),
    tried("/api/v1/operations/cards.create", {...post, headers: {"Helix-Session": proof}}),
    tried("/api/v1/web/sign-out", {...post, mode: "no-cors"}),
  ]);
  const frame = Object.assign(document.createElement("iframe"), {src: url});
  await new Promise(loaded => { frame.onload = loaded; document.body.append(frame); });
  return read.join("") + document.cookie + JSON.stringify(localStorage);
}"""


def test_a_page_of_another_origin_can_neither_read_nor_change_anything(site, visit):
    site.apply("Secret", auto_start_backlog_tasks=False)
    site.serve()
    visit.sign_in()
    proof, before = visit.page.evaluate("localStorage['helix.proof']"), site.events()
    body = '{"user": "", "arguments": {"project": "test", "draft": {"title": "Planted"}}}'
    other = visit.context.new_page()

    with _neighbour() as (port, cookies):
        for host in ("127.0.0.1", "localhost"):
            other.goto(f"http://{host}:{port}/api/v1/")
            assert other.evaluate(_TRY, [visit.url, body, proof]) == "{}"
            assert other.frames[1].locator("#app").count() == 0

    assert cookies[0].startswith("helix_"), "a browser does share cookies between ports"
    with httpx.Client(base_url=visit.url, headers={"Cookie": cookies[0]}, trust_env=False) as client:
        assert client.get("/api/v1/projects").status_code == 401
        assert client.get("/api/v1/projects", headers={"Helix-Session": proof}).status_code == 200
    assert site.events() == before
    visit.page.reload()
    expect(visit.tile("Secret")).to_be_visible()
    visit.tile("Secret").click()
    visit.page.locator("textarea").fill("Not yet sent")
    stored = "JSON.stringify(localStorage)"
    assert "Not yet sent" in visit.page.evaluate(stored)
    visit.page.get_by_role("button", name="Sign out").click()
    expect(visit.page.get_by_text("Sign in to Helix")).to_be_visible()
    assert visit.context.cookies() == []
    assert "Not yet sent" not in visit.page.evaluate(stored)
