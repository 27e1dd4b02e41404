"""A TCP balancer on loopback, whose connections fail as they do when the server behind them exits."""

import contextlib
import socket
import socketserver
import threading
from collections.abc import Iterator

HANG_UP = "closes the connection at once"
LOSE_ANSWER = "closes the connection when the server begins to answer a call"

_FRAME_HEAD_BYTES = 9
_HEADERS_FRAME = 1


class Balancer(socketserver.ThreadingTCPServer):
    """Its first connections each have one of `faults`, and the later ones work. LOSE_ANSWER cannot see through TLS."""

    def __init__(self, backend: str, faults: tuple[str, ...]) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.backend = backend
        self.connections: list[socket.socket] = []
        self._faults = faults

    def cut_connections(self) -> None:
        for connection in self.connections:
            _cut(connection)

    def finish_request(self, request: socket.socket, _: object) -> None:
        self.connections.append(request)
        fault = next(iter(self._faults[self.connections.index(request) :]), None)
        if fault == HANG_UP:
            return
        host, port = self.backend.split(":")
        with contextlib.suppress(OSError), socket.create_connection((host, int(port))) as server:
            upstream = threading.Thread(target=_copy, args=(request, server))
            upstream.start()
            (_copy_until_answer if fault == LOSE_ANSWER else _copy)(server, request)
            upstream.join()


@contextlib.contextmanager
def balancer(backend: str, *faults: str) -> Iterator[Balancer]:
    with Balancer(backend, faults) as front:
        threading.Thread(target=front.serve_forever, args=(0.01,)).start()
        try:
            yield front
        finally:
            front.shutdown()
            front.cut_connections()


def _cut(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    _cut(target)


def _copy_until_answer(server: socket.socket, client: socket.socket) -> None:
    with contextlib.suppress(OSError), server.makefile("rb") as frames:
        while len(head := frames.read(_FRAME_HEAD_BYTES)) == _FRAME_HEAD_BYTES and head[3] != _HEADERS_FRAME:
            client.sendall(head + frames.read(int.from_bytes(head[:3])))
    _cut(client)
