"""The package as a user gets it: installed outside the checkout, and run where its names are taken."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser import Visit, chromium

pytestmark = [pytest.mark.outside, pytest.mark.timeout(900)]

CHECKOUT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_and_the_web_board_work_from_an_installed_copy(site, source):
    place = site.folder / "installed"
    run(sys.executable, "-m", "venv", "--without-pip", place)
    pip = [sys.executable, "-m", "pip", "--python", place / "bin/python"]
    run(*pip, "install", "--no-compile", source(site.folder))
    shadows = ("events", "workers", "orchestrator")
    site.commit(
        {f"{name}/__init__.py": "raise SystemExit('this is the project of a user')" for name in shadows}
    )
    here = {"cwd": site.repo, "env": site.environment | {"TMPDIR": str(site.scripts)}}

    assert "All 8 cards merged" in run(place / "bin/helix", "demo", **here)

    command = [place / "bin/helix", "demo", "--web"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **here) as demo:
        try:
            with chromium() as browser, closing(Visit(browser, site)) as visit:
                visit.page.goto(demo.stdout.readline().strip())
                expect(visit.page.locator(".tile")).to_have_count(8)
                assert visit.errors == []
        finally:
            demo.terminate()
    assert demo.returncode == 0
