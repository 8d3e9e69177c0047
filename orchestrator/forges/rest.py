"""Typed, paged and conditional requests about one repository."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Protocol, TypeVar
from urllib.parse import urlencode

import httpx
import msgspec

from orchestrator.forges.access import Access
from orchestrator.forges.interface import ForgeError
from orchestrator.forges.refusals import refusal

TIMEOUT_SECONDS = 30
MAX_PAGES = 1000
MAX_CACHED = 512

T = TypeVar("T")
Page = TypeVar("Page")


class Send(Protocol):
    def __call__(
        self, method: str, url: str, *, json: Mapping[str, str] | None, headers: dict[str, str]
    ) -> httpx.Response: ...


class Rest:
    def __init__(self, access: Access, send: Send, size_parameter: str, page_size: int) -> None:
        self._access, self._send = access, send
        self._size_parameter, self._page_size = size_parameter, page_size
        self._cache: OrderedDict[str, tuple[bytes, httpx.Headers]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, path: str, shape: type[T]) -> T:
        return self.decode(self._read(path)[0], shape)

    def write(self, method: str, path: str, body: Mapping[str, str]) -> bytes:
        return self._request(method, path, body, {}).content

    def each(self, path: str, shape: type[list[T]], **query: str) -> Iterator[T]:
        return self.each_within(path, shape, lambda page: page, **query)

    def each_within(
        self, path: str, shape: type[Page], items_of: Callable[[Page], list[T]], **query: str
    ) -> Iterator[T]:
        # Pages are asked for by number: a Link header may name another host, which must not get the token.
        seen = 0
        for number in range(1, MAX_PAGES + 1):
            paging = {self._size_parameter: self._page_size, "page": number}
            content, headers = self._read(f"{path}?{urlencode({**query, **paging})}")
            items = items_of(self.decode(content, shape))
            yield from items
            seen += len(items)
            total = headers.get("x-total-count", "")
            more = (
                'rel="next"' in headers.get("link", "")
                # Some of Gitea's lists give only a count.
                or (total.isdigit() and seen < int(total))
                # A full page keeps its ETag, and so its cached headers, when a next one appears.
                or len(items) == self._page_size
            )
            if not items or not more:
                return
        raise ForgeError(
            f"{self._access.site} lists over {MAX_PAGES} pages of {path} for {self._access.repository}",
            "ask for less, such as with a narrower label",
        )

    def decode(self, content: bytes, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(content, type=shape)
        except msgspec.DecodeError as error:
            raise ForgeError(
                self._access.redact(f"{self._access.api} did not answer as this forge's API does: {error}"),
                "check the kind of forge and the address of its API",
            ) from None

    def _read(self, path: str) -> tuple[bytes, httpx.Headers]:
        with self._lock:
            known = self._cache.get(path)
        response = self._request("GET", path, None, {"If-None-Match": known[1]["etag"]} if known else {})
        answer = known if known and response.status_code == 304 else (response.content, response.headers)
        if "etag" in answer[1]:
            with self._lock:
                self._cache[path] = answer
                self._cache.move_to_end(path)
                if len(self._cache) > MAX_CACHED:
                    self._cache.popitem(last=False)
        return answer

    def _request(
        self, method: str, path: str, body: Mapping[str, str] | None, headers: dict[str, str]
    ) -> httpx.Response:
        access = self._access
        try:
            response = self._send(
                method, f"{access.api}/repos/{access.repository}{path}", json=body, headers=headers
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ForgeError(
                access.redact(f"could not reach {access.api}: {str(error) or type(error).__name__}"),
                "check the network and the forge's address",
            ) from None
        if response.is_error:
            raise refusal(access, response)
        if response.request.method != method:
            # A redirect has turned the write into a read, which would pass for success.
            raise ForgeError(f"{access.repository} has moved", "give the project the repository's new URL")
        return response
