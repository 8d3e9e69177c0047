"""`/metrics` and `/readyz`."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from events.errors import Forbidden
from orchestrator.api.calling import Caller, json
from workers.monitoring.meters import Meters
from workers.monitoring.readiness import Readiness


def monitoring_routes(meters: Meters, readiness: Readiness) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/metrics")
    def metrics(call: Caller) -> Response:
        if not call.owner:
            raise Forbidden("the metrics cover every organisation, so they need the owner's key")
        return Response(meters.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @router.get("/readyz")
    async def readyz() -> Response:
        checks = await readiness.checks()
        ready = all(checks.values())
        return json({"ready": ready} | checks, 200 if ready else 503)

    return router
