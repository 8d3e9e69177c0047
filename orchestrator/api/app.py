"""The two HTTP applications: operations for the owner's socket, and health for the loopback port."""

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from events.errors import HelixError
from orchestrator.operations.engine import Engine
from orchestrator.operations.registry import perform

logger = structlog.get_logger()


def health_app() -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    return app


def socket_app(engine: Engine) -> FastAPI:
    """Only the socket's owner can connect, so it asks for no key."""
    app = health_app()

    @app.post("/operations/{name}")
    async def operate(name: str, request: Request) -> Response:
        try:
            result = await run_in_threadpool(perform, engine, name, await request.body())
        except HelixError as error:
            return JSONResponse({"error": error.message, "hint": error.hint}, 400)
        except Exception as error:
            logger.exception("operation failed", operation=name)
            return JSONResponse({"error": f"the service failed: {error!r}", "hint": "its log has more"}, 500)
        return Response(result, media_type="application/json")

    return app
