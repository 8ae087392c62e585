"""What the stand-ins for the model and for GitHub have in common."""

import sys
import threading
from http.server import ThreadingHTTPServer


class Loopback(ThreadingHTTPServer):
    """Serves on a free port until it is closed, and keeps its handler's errors in `faults`."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url, self.faults = f"http://127.0.0.1:{self.server_port}", []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            self.faults.append(repr(sys.exception()))


def body_of(request):
    """A client that is killed can leave it unfinished."""
    length = int(request.headers.get("content-length", 0))
    if len(content := request.rfile.read(length)) < length:
        raise ConnectionAbortedError
    return content
