"""An RFC 3161 authority on loopback, which is `openssl ts` under a root certificate of its own."""

import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_CONFIG = """
[tsa]
default_tsa = ours
[ours]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
[req]
distinguished_name = name
[name]
[root]
basicConstraints = critical, CA:true
[signer]
extendedKeyUsage = critical, timeStamping
"""


class Authority(ThreadingHTTPServer):
    """If `answer` is set, it is sent in place of a stamp: a status and a body, or "drip" for a body that never ends."""

    daemon_threads = True
    answer = None

    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.directory, self.root = f"http://127.0.0.1:{self.server_port}/", directory, directory / "root.pem"
        self.requests, self.closing = [], threading.Event()
        (directory / "config").write_text(_CONFIG)
        for name, issuer in (("root", ""), ("signer", "-CA root.pem -CAkey root.key")):
            key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout {name}.key"
            self.openssl(f"req -config config -x509 {key} -out {name}.pem -subj /CN={name} -extensions {name} {issuer}")

    def openssl(self, arguments):
        return subprocess.run(
            ["openssl", *arguments.split()], cwd=self.directory, capture_output=True, check=True
        ).stdout

    def stamp(self, request):
        (self.directory / "request").write_bytes(request)
        return self.openssl("ts -reply -config config -queryfile request")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(request := self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answer or (200, self.server.stamp(request))
        self.send_response(200 if answer == "drip" else answer[0])
        self.end_headers()
        if answer != "drip":
            self.wfile.write(answer[1])
            return
        with suppress(OSError):
            while not self.server.closing.wait(0.2):
                self.wfile.write(b"0")

    def log_message(self, *arguments):
        pass


@contextmanager
def time_stamp_authority(directory):
    with Authority(directory) as authority:
        threading.Thread(target=authority.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield authority
        finally:
            authority.closing.set()
            authority.shutdown()
