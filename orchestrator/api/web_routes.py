"""The web board's files, and signing in and out. All else that it does is a call of an operation."""

import hashlib
from collections.abc import Mapping
from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from fastapi.responses import FileResponse
from starlette.requests import cookie_parser

from events.errors import Forbidden, HelixError, NotFound
from orchestrator.api.calling import Caller, json
from orchestrator.api.paths import PREFIX, WEB
from orchestrator.operations import card_page
from orchestrator.operations.access import Identity, fingerprint, identify_by_hash
from orchestrator.operations.engine import Engine
from orchestrator.web import assets
from orchestrator.web.sessions import LINK_SECONDS, SESSION_SECONDS, Grant, Session, Sessions, cookie_name

PROOF = "helix-session"
"""The header in which a page sends its half of the session."""

router = APIRouter(include_in_schema=False)


def needs_no_session(path: str) -> bool:
    return path in ("/", f"{WEB}/sign-in") or path.startswith("/static/")


def session_in(headers: Mapping[str, str]) -> Session | None:
    proof = headers.get(PROOF)
    if not proof:
        return None
    return Session(cookie_parser(headers.get("cookie", "")).get(cookie_name(proof), ""), proof)


def identify_session(engine: Engine, session: Session) -> Identity | None:
    grant = Sessions(engine.home).grant_of(session)
    if grant is None:
        return None
    return identify_by_hash(engine, grant.key_sha256) if grant.key_sha256 else Identity(grant.user)


@router.api_route("/", methods=["GET", "HEAD"])
async def _page() -> Response:
    return Response(
        assets.content("index.html"), media_type="text/html", headers={"Cache-Control": "no-cache"}
    )


@router.get("/static/{name:path}")
async def _file(name: str, request: Request) -> Response:
    content = assets.content(name)
    if content is None:
        raise NotFound("there is no such file")
    headers = {"Cache-Control": "no-cache", "ETag": f'"{hashlib.sha256(content).hexdigest()[:32]}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=assets.MEDIA_TYPES[PurePath(name).suffix])


@router.post(f"{WEB}/links")
def _new_link(call: Caller, request: Request) -> Response:
    """The token is in the fragment, which no browser sends to a proxy's log or a chat's link preview."""
    key = request.state.key
    if request.state.caller and not key:
        raise Forbidden("a browser cannot make sign-in links", "run `helix web`")
    token = Sessions(call.engine.home).new_link(Grant(call.user, key and fingerprint(key)))
    return json(
        {
            "path": f"/#/sign-in?token={token}",
            "seconds": LINK_SECONDS,
            "public_url": call.engine.settings.public_url,
            "local_url": getattr(request.app.state, "local_url", None),
        }
    )


@router.post(f"{WEB}/sign-in")
def _sign_in(request: Request, token: Annotated[str, Body(embed=True, max_length=100)]) -> Response:
    sessions = Sessions(request.app.state.engine.home)
    session = sessions.redeem(token)
    if session is None:
        raise HelixError("this link has been used already, or has expired", "`helix web` makes another")
    response = json({"proof": session.proof})
    _end_present_session(request, response)
    response.set_cookie(
        cookie_name(session.proof),
        session.cookie,
        max_age=SESSION_SECONDS,
        path=PREFIX,
        secure=request.headers.get("origin", "").startswith("https://"),
        httponly=True,
        samesite="strict",
    )
    return response


@router.post(f"{WEB}/sign-out")
def _sign_out(request: Request) -> Response:
    response = json({})
    _end_present_session(request, response)
    return response


def _end_present_session(request: Request, response: Response) -> None:
    if session := session_in(request.headers):
        Sessions(request.app.state.engine.home).end(session)
        response.delete_cookie(cookie_name(session.proof), path=PREFIX)


@router.get(WEB + "/cards/{task_id}/attachments/{attachment_id}")
def _attachment(call: Caller, task_id: str, attachment_id: str) -> Response:
    """Never under its own type, so that no browser would show it as a page."""
    path = card_page.attachment_file(call, task_id, attachment_id)
    return FileResponse(path, media_type="application/octet-stream", filename=attachment_id)
