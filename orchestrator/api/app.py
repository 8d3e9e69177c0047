"""The HTTP application: the same routes on the owner's socket and, behind a key, on the loopback port."""

from importlib.metadata import version

import structlog
from fastapi import APIRouter, Depends, FastAPI, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from events.errors import HelixError
from orchestrator.api import project_routes, stream_routes, task_routes, web_routes
from orchestrator.api.calling import Caller, json
from orchestrator.api.guard import Guard
from orchestrator.api.paths import OPERATIONS, PREFIX, SIGNATURE
from orchestrator.operations import uploads
from orchestrator.operations.engine import Engine
from orchestrator.operations.registry import perform

logger = structlog.get_logger()

# The way in for the CLI and the web board. It changes with each release, so it is not documented.
_cli = APIRouter(include_in_schema=False)


@_cli.post(OPERATIONS + "/{name}")
async def _operate(name: str, request: Request) -> Response:
    body = await request.body()
    result = await run_in_threadpool(perform, request.app.state.engine, name, body, request.state.caller)
    return Response(result, media_type="application/json")


@_cli.post(PREFIX + "/uploads")
def _upload(call: Caller, file: UploadFile) -> Response:
    return json(uploads.stage(call.engine.home, file.file, "upload").token)


def socket_app(engine: Engine) -> FastAPI:
    """Only the socket's owner can connect, so it asks for no key."""
    return _app(engine, keyed=False)


def keyed_app(engine: Engine) -> FastAPI:
    return _app(engine, keyed=True)


def _app(engine: Engine, *, keyed: bool) -> FastAPI:
    app = FastAPI(
        title="Helix orchestrator",
        version=version("helix-orchestrator"),
        description="On the TCP port, all but the health checks need a bearer key. Errors are plain text.",
        docs_url=None,
        redoc_url=None,
    )
    app.state.engine = engine
    app.add_middleware(Guard, engine=engine, keyed=keyed)
    for kind in (HelixError, UnicodeError, RecursionError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _refusal)

    @app.get("/healthz", tags=["health"])
    async def healthz() -> dict[str, str]:
        """200 once the service is ready. It needs no key."""
        return {"status": "ok"}

    app.add_api_route(f"{PREFIX}/openapi.json", app.openapi, include_in_schema=False)
    app.include_router(_cli)
    app.include_router(web_routes.router)
    # `Guard` has checked the key already. This only tells OpenAPI of it.
    bearer = [Depends(HTTPBearer(auto_error=False))]
    for routes in (task_routes, project_routes, stream_routes):
        app.include_router(routes.router, prefix=PREFIX, dependencies=bearer, responses=_REFUSALS)
    return app


_REFUSALS: dict[int | str, dict[str, object]] = {
    "4XX": {"description": "A refusal, and on a second line perhaps a hint.", "content": {"text/plain": {}}}
}


async def _refusal(request: Request, error: Exception) -> Response:
    # Signed here too, since the answer to a crash is sent from outside `Guard`.
    hint, headers = None, {SIGNATURE: "1", "X-Content-Type-Options": "nosniff"}
    match error:
        case HelixError():
            status, message, hint = error.http_status, error.message, error.hint
        case RequestValidationError():
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"][1:])) if first["type"] != "json_invalid" else ""
            fault = " is required" if first["type"] == "missing" else f": {first['msg']}"
            status, message = 400, (place or "the body") + fault
        case HTTPException():
            status, message = error.status_code, error.detail
            headers |= error.headers or {}
        case UnicodeError() | RecursionError():
            status, message = 400, "the request is not UTF-8 text, or is nested too deeply"
        case _:
            logger.error("a request failed", path=request.url.path, error=repr(error))
            status, message, hint = 500, f"the service failed: {error!r}", "its log has more"
    message = message.encode(errors="backslashreplace").decode()
    hint = hint and hint.encode(errors="backslashreplace").decode()
    if request.url.path.startswith((OPERATIONS, f"{PREFIX}/uploads")):
        return JSONResponse({"error": message, "hint": hint}, status, headers)
    return PlainTextResponse(f"{message}\nhint: {hint}\n" if hint else f"{message}\n", status, headers)
