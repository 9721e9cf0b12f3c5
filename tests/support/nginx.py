"""nginx with deploy/nginx/ as it is shipped, but for a site's own ports, paths, certificate and nodes."""

import shutil
import socket
import ssl
import subprocess
from contextlib import contextmanager

import httpx2

from tests.support.portal import ROOT, eventually, free_port

MAIN = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    include agentpause.conf;
}"""
CERTIFY = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=localhost"
FILES = "-addext subjectAltName=DNS:localhost -keyout privkey.pem -out fullchain.pem"


class Proxy:
    """Stands in for the portal behind it, so that a `Team` can use it."""

    def __init__(self, directory, portal):
        self.portal, self.port, self.plain_port = portal, free_port(), free_port()
        self.url = f"https://localhost:{self.port}"
        self.directory = shutil.copytree(ROOT / "deploy" / "nginx", directory / "nginx")
        subprocess.run(f"{CERTIFY} {FILES}".split(), cwd=self.directory / "agentpause", check=True, capture_output=True)
        self.trust = ssl.create_default_context(cafile=self.directory / "agentpause" / "fullchain.pem")
        self._http = httpx2.Client(base_url=self.url, verify=self.trust, timeout=90, trust_env=False)

    def __getattr__(self, name):
        return getattr(self.portal, name)

    def send(self, method, path, **options):
        return self._http.request(method, path, **{**options, "params": options.get("params") or None})

    @property
    def own_logs(self):
        return "".join(file.read_text() for file in self.directory.glob("*.log"))

    @contextmanager
    def running(self):
        """One of its two nodes is down: a port that is held here, and refuses connections."""
        with socket.socket() as down:
            down.bind(("127.0.0.1", 0))
            self._configure([down.getsockname()[1], self.portal.port])
            command = ["nginx", "-p", self.directory, "-c", "nginx.conf", "-e", "stderr"]
            with self._http, subprocess.Popen(command) as process:
                try:
                    eventually(lambda: process.poll() is not None or (self.directory / "nginx.pid").exists())
                    assert process.poll() is None
                    yield self
                finally:
                    process.terminate()

    def _configure(self, ports):
        site, nodes = (self.directory / "agentpause" / name for name in ("site.conf", "nodes.conf"))
        text = site.read_text().replace("/var/log/nginx", str(self.directory))
        for usual, port in (("80", self.plain_port), ("443", self.port)):
            assert f"listen {usual}" in text
            text = text.replace(f"listen {usual}", f"listen 127.0.0.1:{port}")
        site.write_text(text)
        nodes.write_text("".join(nodes.read_text().replace(":8000", f":{port}") for port in ports))
        (self.directory / "nginx.conf").write_text(MAIN)
