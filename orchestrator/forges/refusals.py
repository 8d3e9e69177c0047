"""Turns a forge's error response into an error that says what to do."""

import time
from email.utils import parsedate_to_datetime

import httpx

from orchestrator.forges.access import Access
from orchestrator.forges.interface import ForgeError

DEFAULT_WAIT_SECONDS = 60
MAX_REASON = 500


def refusal(access: Access, response: httpx.Response) -> ForgeError:
    status = response.status_code
    reason = access.redact(_reason(response))[:MAX_REASON]
    retry_at = _retry_at(response, reason)
    if retry_at is not None:
        return ForgeError(
            f"{access.site} is limiting the rate of requests: {reason}",
            "wait for the limit to reset",
            retry_at=int(retry_at * 1000),
            status=status,
        )
    token = f"the token from {access.token_source}"
    hints = {
        401: f"{token} is wrong or has expired: replace it",
        403: f"give {token} write access to the code and pull requests, and read access to checks and issues",
        404: f"check the repository's URL, that the branch is pushed, and that {token} can see it",
    }
    otherwise = "try again later" if status >= 500 else f"look at {access.site}/{access.repository}"
    return ForgeError(
        f"{access.site} answered {status} for {access.repository}: {reason}",
        hints.get(status, otherwise),
        status=status,
    )


def _reason(response: httpx.Response) -> str:
    try:
        body = response.json()
        details = [
            each.get("message") or f"{each.get('field')} is {each.get('code')}"
            if isinstance(each, dict)
            else each
            for each in body.get("errors") or []
        ]
        return "; ".join(filter(None, [body.get("message"), *details])) or response.reason_phrase
    except (ValueError, AttributeError, TypeError):
        return response.reason_phrase


def _retry_at(response: httpx.Response, reason: str) -> float | None:
    """In the order that GitHub documents. Gitea has no limit of its own, but a proxy before it may."""
    if response.status_code not in (403, 429):
        return None
    now, headers = time.time(), response.headers
    spent = headers.get("x-ratelimit-remaining") == "0"
    try:
        if after := headers.get("retry-after"):
            return now + int(after) if after.isdigit() else max(now, parsedate_to_datetime(after).timestamp())
        if spent:
            # A clock that runs ahead of the forge's must not turn the wait into a busy loop.
            return max(now + 1, int(headers.get("x-ratelimit-reset", "")))
    except ValueError:
        return now + DEFAULT_WAIT_SECONDS
    if response.status_code == 429 or "rate limit" in reason.lower():
        return now + DEFAULT_WAIT_SECONDS
    return None
