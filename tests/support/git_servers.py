"""Remotes that git reaches over the network: a working one, an unreliable one and one that wants a password."""

import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

from tests.support.sandbox import wait_for

PASS, HANG, LOSE_ACKNOWLEDGEMENTS = "pass", "hang", "lose_acknowledgements"
_FLUSH_PACKET = b"0000"
_CHUNK_SIZE = 65536
# git daemon leaves its children running when it ends, and one whose client was cut off would wait for hours.
# They ignore SIGTERM. The group is the daemon's own, since the box starts it in a new session.
_END_WITH_CHILDREN = 'trap "kill -KILL 0" TERM; "$@" & wait $!'


def serve_with_daemon(box, folder, host="127.0.0.1"):
    """Serve the bare repositories below `folder` until the box closes. `folder/x.git` is at the returned URL/x.git."""
    port = free_port(host)
    options = (f"--listen={host}", f"--port={port}", f"--base-path={folder}", "--export-all", "--enable=receive-pack")
    daemon = box.spawn("bash", "-c", _END_WITH_CHILDREN, "bash", "git", "daemon", *options, cwd=box.root)
    wait_for(lambda: is_listening(host, port) or daemon.poll() is not None)
    assert daemon.poll() is None, daemon.log.read_text()
    return f"git://{host}:{port}"


def free_port(host):
    with socket.create_server((host, 0)) as probe:
        return probe.getsockname()[1]


def is_listening(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class Relay(ThreadingTCPServer):
    """Stands between git and a git:// URL, as a context manager. A connection keeps the mode that it began in.

    PASS relays everything. HANG accepts and never answers. With LOSE_ACKNOWLEDGEMENTS a push lands,
    but the connection drops in place of the server's report.
    """

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, url, host="127.0.0.1"):
        super().__init__((host, 0), _RelayedConnection)
        target = urlsplit(url)
        self.target = (target.hostname, target.port)
        self.url = f"git://{host}:{self.server_address[1]}{target.path}"
        self.mode = PASS
        self.connections = 0
        self.pushes = 0
        self.bytes_from_clients = 0
        self.lock = threading.Lock()
        self._clients = set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def mode(self):
        return self._mode

    @mode.setter
    def mode(self, mode):
        assert mode in (PASS, HANG, LOSE_ACKNOWLEDGEMENTS), f"no such mode: {mode}"
        self._mode = mode

    def process_request(self, request, client_address):
        self._clients.add(request)
        super().process_request(request, client_address)

    def close_request(self, request):
        self._clients.discard(request)
        super().close_request(request)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        for client in self._clients.copy():
            _shut_down(client, socket.SHUT_RDWR)


class _RelayedConnection(StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.mode = self.server.mode
        self.is_pushing = False
        with self.server.lock:
            self.server.connections += 1
        with suppress(OSError):
            if self.mode == HANG:
                self._ignore_client()
            else:
                self._relay()

    def _ignore_client(self):
        while self._count(self.rfile.read1(_CHUNK_SIZE)):
            pass

    def _relay(self):
        with socket.create_connection(self.server.target) as upstream:
            upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(target=self._relay_answers, args=(upstream,), daemon=True)
            answers.start()
            with suppress(OSError):
                self._relay_requests(upstream)
            _shut_down(upstream, socket.SHUT_WR)
            answers.join()

    def _relay_requests(self, upstream):
        request = self._read_packet()
        upstream.sendall(request)
        if request.startswith(b"git-receive-pack ", 4):
            # The client is silent until it has read the whole advertisement, so what follows is all the report.
            first_command = self._read_packet()
            if first_command not in (b"", _FLUSH_PACKET):
                self.is_pushing = True
                with self.server.lock:
                    self.server.pushes += 1
            upstream.sendall(first_command)
        while chunk := self._count(self.rfile.read1(_CHUNK_SIZE)):
            upstream.sendall(chunk)

    def _relay_answers(self, upstream):
        with suppress(OSError):
            while chunk := upstream.recv(_CHUNK_SIZE):
                if not (self.is_pushing and self.mode == LOSE_ACKNOWLEDGEMENTS):
                    self.request.sendall(chunk)
        _shut_down(self.request, socket.SHUT_WR)

    def _read_packet(self):
        header = self.rfile.read(4)
        length = int(header or _FLUSH_PACKET, 16)
        return self._count(header + self.rfile.read(max(length - 4, 0)))

    def _count(self, data):
        with self.server.lock:
            self.server.bytes_from_clients += len(data)
        return data


def _shut_down(connection, direction):
    with suppress(OSError):
        connection.shutdown(direction)


class UnauthorizedServer(ThreadingHTTPServer):
    """Answers every request with a Basic challenge, as a context manager."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Challenge)
        self.url = f"http://127.0.0.1:{self.server_port}/remote.git"
        self.authorizations = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Challenge(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.authorizations.append(self.headers["Authorization"])
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass
