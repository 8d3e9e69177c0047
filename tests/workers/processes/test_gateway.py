"""The gateway, with no sandbox behind it, and only servers of the test's own before it."""

import asyncio
import socket
import sys

from workers.processes.gateway import Gateway

CLIENT = """
import os, socket, sys
door = socket.create_connection(("127.0.0.1", int(os.environ["HTTPS_PROXY"].rpartition(":")[2])))
door.sendall(f"CONNECT {sys.argv[1]} HTTP/1.1\\r\\n\\r\\n".encode())
print(door.makefile().read())
"""


def test_it_goes_through_the_users_proxy_but_never_to_this_machine(monkeypatch):
    def resolve(host, port, *_, **__):
        if host == "model.test":
            raise socket.gaierror("only the proxy knows it")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    asked, told = [], []

    async def proxy(reader, writer):
        asked.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\nhello")
        writer.close()

    async def connect(host):
        async with await asyncio.start_server(proxy, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            environment = {"HTTPS_PROXY": f"http://me:p%40ss@127.0.0.1:{port}"}
            gateway = Gateway((), environment, lambda _, refused: told.append(refused))
            argv = [*gateway.entry, sys.executable, "-I", "-S", "-c", CLIENT, f"{host}:{port}"]
            client = await asyncio.create_subprocess_exec(*argv, pass_fds=[gateway.descriptor], stdout=-1)
            serving = asyncio.create_task(gateway.serve())
            answer, _ = await client.communicate()
            serving.cancel()
            return answer.decode()

    assert "hello" in asyncio.run(connect("model.test"))
    assert "502" in asyncio.run(connect("alias-of-loopback.test"))
    [request] = asked
    assert request.startswith(b"CONNECT model.test:") and b"Basic bWU6cEBzcw==" in request
    assert told == [False, True]
