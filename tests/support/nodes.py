"""Several machines of one portal: each has a home of its own, and they share only PostgreSQL and the keys."""

import base64
import secrets
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.portal import POSTGRESQL_URL, Portal, eventually, together
from tests.support.processes import children_of

_WORKER_PROCESSES = 11  # one that looks for what is due, and two clusters of five
on_postgresql = pytest.mark.skipif(not POSTGRESQL_URL, reason="It needs PostgreSQL.")


def new_keys():
    signing_key = base64.b64encode(secrets.token_bytes(32)).decode()
    return {"AGENTPAUSE_SECRET_KEY": secrets.token_urlsafe(50), "AGENTPAUSE_SIGNING_KEY": signing_key}


@contextmanager
def two_nodes(tmp_path_factory, **variables):
    """They start at the same moment, on an empty database, and without workers."""
    nodes = [Portal(tmp_path_factory.mktemp("node"), "--no-worker") for _ in range(2)]
    shared = {**new_keys(), "AGENTPAUSE_DATABASE_URL": nodes[0].env["AGENTPAUSE_DATABASE_URL"], **variables}
    with ExitStack() as stack:
        for node in nodes:
            node.env |= shared
            node.copies_template = False
            stack.callback(node.close)
        yield together(*(node.start for node in nodes))
    assert "Traceback" not in "".join(node.log for node in nodes)


@contextmanager
def worker_beside(node, directory):
    """Gives the file of its log, once it runs."""
    directory.mkdir()
    env, path = {**node.env, "AGENTPAUSE_HOME": str(directory / "home")}, directory / "worker.log"
    with path.open("w") as log:
        process = subprocess.Popen([sys.executable, "-m", "agentpause", "worker"], env=env, stdout=log, stderr=log)
    try:
        eventually(lambda: len(children_of(process.pid)) >= _WORKER_PROCESSES, 120)
        yield path
    finally:
        process.terminate()
        status = process.wait(60)
    assert status == 0, path.read_text()
