"""What the harness's small servers share."""

import threading
from contextlib import suppress
from socketserver import ThreadingTCPServer


class Listener(ThreadingTCPServer):
    """Calls `converse` in a thread for each connection, for the length of a `with` block."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, client_address):
        with suppress(OSError):  # either end may be killed at any time
            self.converse(request)

    def converse(self, line):
        raise NotImplementedError


class Trap:
    """A fault that waits for the next passer-by that fits."""

    def __init__(self):
        self._lock = threading.Lock()
        self.set_for = None

    def springs(self, passer):
        with self._lock:
            sprung = self.set_for == passer
            if sprung:
                self.set_for = None
            return sprung
