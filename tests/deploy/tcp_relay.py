"""Stands between one server and its database or store, and spoils some of their exchanges."""

import contextlib
import select
import socket
import socketserver
import threading

LOSE_THE_ANSWER = object()


def s3_error(status, code):
    body = f"<Error><Code>{code}</Code></Error>"
    return f"HTTP/1.1 {status} No\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n{body}".encode()


@contextlib.contextmanager
def relay(port, judge):
    """Yields the relay's port. `judge` gets what the client sends, and returns None, a reply or LOSE_THE_ANSWER."""

    class Connection(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as behind:
                for end in (self.request, behind):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while self.pass_on(behind):
                    pass

        def pass_on(self, behind):
            source = select.select([self.request, behind], [], [])[0][0]
            data = source.recv(1 << 16)
            verdict = judge(data) if data and source is self.request else None
            if isinstance(verdict, bytes):
                self.request.sendall(verdict)
                return False
            (behind if source is self.request else self.request).sendall(data)
            if verdict is LOSE_THE_ANSWER:
                behind.recv(1 << 16)
            return data and verdict is None

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Connection) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
