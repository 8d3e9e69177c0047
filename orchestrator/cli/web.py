"""`helix web`: the board in a browser, signed in."""

import json
import os
import sys

import click

from events.errors import HelixError
from orchestrator.api.paths import PREFIX, WEB
from orchestrator.cli.client import refuse_remote, send
from orchestrator.cli.http_transport import reached
from orchestrator.cli.options import project_option
from orchestrator.cli.output import show, tell
from orchestrator.cli.transport import service_url
from orchestrator.home import Home


@click.command()
@project_option
@click.option("--no-open", is_flag=True, help="Only print the link.")
@click.option("--sign-out", is_flag=True, help="Sign every browser out, and cancel unused links.")
def web(project: str | None, no_open: bool, sign_out: bool) -> None:
    """Open the board in your browser, signed in."""
    home = Home.from_environment()
    if sign_out:
        from orchestrator.web.sessions import Sessions

        refuse_remote()
        Sessions(home).end_all()
        tell("Every browser is signed out.")
        return
    offer_link(home, project, browse=not no_open)


def offer_link(home: Home, project: str | None, *, browse: bool) -> None:
    with reached(home) as service:
        if service is None:
            raise HelixError("no service is running, and the board is part of it", "start `helix serve`")
        link = json.loads(service.post(f"{WEB}/links", b"{}"))
    if not link["local_url"]:
        raise HelixError("the service of `helix run` has no board", "start `helix serve`, which takes over")
    root = link["public_url"] or service_url().rstrip("/").removesuffix(PREFIX)
    address = (root or link["local_url"]) + link["path"] + _opening(home, project)
    show(address)
    tell(f"The link signs one browser in, once, within {link['seconds'] // 60} minutes.")
    if browse and _has_a_browser():
        import threading
        import webbrowser

        # Some openers return only when the browser is closed.
        opener = threading.Thread(target=webbrowser.open, args=[address], daemon=True)
        opener.start()
        opener.join(5)


def _opening(home: Home, project: str | None) -> str:
    """The project that was named, or else that of this folder, if it has one."""
    try:
        return f"&project={json.loads(send(home, 'projects.get', {'project': project}))['id']}"
    except HelixError:
        if project:
            raise
        return ""


def _has_a_browser() -> bool:
    """With no screen, Python would choose a text browser, which cannot show the board."""
    return sys.platform == "darwin" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
