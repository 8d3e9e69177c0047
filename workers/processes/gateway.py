"""The way out of a sandbox for an agent that must reach its model, and nothing on this machine.

It is an HTTP proxy to public addresses. Any other is reached only if it is `named`.
"""

import asyncio
import base64
import fcntl
import ipaddress
import os
import socket
import sys
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

Address = tuple[str, int]
Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]

LOOPBACK = "localhost"
_CONNECT_SECONDS = 30
_MOST_FORWARDED = 64
_MOST_NOTICES = 100
_ABOVE_THE_SHELLS = 10
_HOP_HEADERS = (b"connection:", b"proxy-")


class _Refused(Exception):
    pass


def address_of(url: str) -> Address:
    """Raises ValueError. Every spelling of loopback gives the same host."""
    parts = urlsplit(url)
    if not (host := parts.hostname):
        raise ValueError(f"{url} names no host")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return LOOPBACK if host in ("127.0.0.1", "::1", "0.0.0.0") else host, port


class Gateway:
    """`tell` hears once of each host that is reached or refused, and whether it was refused."""

    def __init__(
        self, named: Collection[Address], environment: Mapping[str, str], tell: Callable[[str, bool], None]
    ) -> None:
        self._named, self._tell = named, tell
        # The sandbox may not listen on a privileged port, so such a one is reached only through the proxy.
        self._ports = sorted(port for host, port in named if host == LOOPBACK and port > 1023)
        del self._ports[_MOST_FORWARDED:]
        self._upstream = environment.get("https_proxy") or environment.get("HTTPS_PROXY", "")
        self._direct = {"no": environment.get("no_proxy") or environment.get("NO_PROXY", "")}
        self._told: set[str] = set()
        self._channel, inner = socket.socketpair()
        with inner:
            self.descriptor = fcntl.fcntl(inner, fcntl.F_DUPFD_CLOEXEC, _ABOVE_THE_SHELLS)
            """The sandbox is to inherit this."""

    @property
    def entry(self) -> list[str]:
        """What goes between the sandbox and its command."""
        script = str(Path(__file__).with_name("gateway_entry.py"))
        return [sys.executable, "-I", "-S", script, str(self.descriptor), " ".join(map(str, self._ports))]

    async def serve(self) -> None:
        """From when the sandbox has been started, until cancelled."""
        os.close(self.descriptor)
        with self._channel:
            _, doors, *_ = await asyncio.to_thread(socket.recv_fds, self._channel, 1, len(self._ports) + 1)
        servers = []
        for door, port in zip(doors, (0, *self._ports), strict=False):
            servers.append(await asyncio.start_server(self._door(port), sock=socket.socket(fileno=door)))
        await asyncio.gather(*(server.serve_forever() for server in servers))

    def _door(self, port: int) -> Callable[..., Awaitable[None]]:
        async def enter(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            try:
                with suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
                    far = await (self._reach((LOOPBACK, port)) if port else self._asked(reader, writer))
                    try:
                        await asyncio.gather(_copy(reader, far[1]), _copy(far[0], writer))
                    finally:
                        far[1].close()
            except _Refused as refusal:
                body = f"{refusal}\n".encode()
                writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
            finally:
                writer.close()

        return enter

    async def _asked(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Stream:
        first, *headers = (await reader.readuntil(b"\r\n\r\n")).rstrip().split(b"\r\n")
        method, target, version = first.decode("ascii").split()
        if method == "CONNECT":
            far = await self._reach(address_of(f"https://{target}"))
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            return far
        far = await self._reach(address_of(target))
        path = urlsplit(target)._replace(scheme="", netloc="").geturl() or "/"
        kept = [header for header in headers if not header.lower().startswith(_HOP_HEADERS)]
        head = [f"{method} {path} {version}".encode(), *kept, b"Connection: close", b"", b""]
        far[1].write(b"\r\n".join(head))
        return far

    async def _reach(self, address: Address) -> Stream:
        where = "{}:{}".format(*address)
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                far = await self._connect(*address)
        except (OSError, EOFError, ValueError, _Refused) as error:
            refusal = f"No connection to {where}: {str(error) or 'it timed out'}"
            self._once(refusal, refused=True)
            raise _Refused(refusal) from error
        self._once(f"Connected to {where}", refused=False)
        return far

    async def _connect(self, host: str, port: int) -> Stream:
        proxied = self._upstream and host != LOOPBACK and not proxy_bypass_environment(host, self._direct)
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except socket.gaierror:
            if not proxied:
                raise
            found = []
        numbers = [str(entry[4][0]) for entry in found]
        if (host, port) not in self._named and not all(map(_is_public, numbers)):
            raise _Refused(
                "the sandbox reaches a local or private address only if the agent's settings name it, "
                "or with `agent.network`"
            )
        if proxied:
            return await self._tunnel(host, port)
        # By number, since a second look-up might give another answer.
        for number in numbers[:-1]:
            with suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(number, port), _CONNECT_SECONDS / 6)
        return await asyncio.open_connection(numbers[-1], port)

    async def _tunnel(self, host: str, port: int) -> Stream:
        proxy = urlsplit(self._upstream if "://" in self._upstream else f"http://{self._upstream}")
        if proxy.scheme not in ("http", "https"):
            raise _Refused(f"a {proxy.scheme} proxy needs `agent.network`")
        secure = proxy.scheme == "https"
        reader, writer = await asyncio.open_connection(*address_of(proxy.geturl()), ssl=secure or None)
        target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        head = f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n"
        if proxy.username:
            login = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
            head += f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}\r\n"
        writer.write(f"{head}\r\n".encode())
        status = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")[0].decode(errors="replace")
        if status.split()[1:2] != ["200"]:
            writer.close()
            raise _Refused(f"the proxy in HTTPS_PROXY answered {status}")
        return reader, writer

    def _once(self, text: str, *, refused: bool) -> None:
        if text not in self._told and len(self._told) < _MOST_NOTICES:
            self._told.add(text)
            self._tell(text, refused)


def _is_public(number: str) -> bool:
    address = ipaddress.ip_address(number)
    address = getattr(address, "ipv4_mapped", None) or address
    if not address.is_global or address.is_multicast:
        return False
    # Only an address of this machine's own can be bound.
    try:
        with socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6) as probe:
            probe.bind((str(address), 0))
    except OSError:
        return True
    return False


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while chunk := await reader.read(1 << 16):
        writer.write(chunk)
        await writer.drain()
    if writer.can_write_eof():
        writer.write_eof()
    else:
        writer.close()
