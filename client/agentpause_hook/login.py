"""A developer's own token. It is made here, and a person who is signed in to the portal vouches for its digest."""

import base64
import contextlib
import hashlib
import os
import secrets
import threading
import time
import webbrowser
from typing import Any
from urllib.parse import urlencode

from agentpause_hook import Problem, files, install, portal
from agentpause_hook.events import SECONDS

_PATIENCE_SECONDS, _POLL_SECONDS = 900, 2


def login(url: str, agent: str) -> None:
    secret = secrets.token_hex(32)
    digest = hashlib.sha256(secret.encode()).hexdigest()
    code = base64.b32encode(hashlib.sha256(digest.encode()).digest()).decode()
    new = portal.Portal(url, f"ap_{digest[:12]}_{secret}")
    with contextlib.suppress(portal.Refused):  # a wrong address is an error now, and not a long wait
        new.send("token", timeout=SECONDS)

    page = f"{url}/admin/tokens/connect/?{urlencode({'agent': agent, 'digest': digest})}"
    print(f"Your code is {code[:4]}-{code[4:8]}. Sign in and type it at:\n{page}", flush=True)
    threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()  # some browsers do not return
    token = _once_accepted(new)
    portal.directory().mkdir(0o700, parents=True, exist_ok=True)
    files.write_json(portal.login_file(), new._asdict(), 0o600)
    print(_whose(url, token))
    if os.environ.get("AGENTPAUSE_TOKEN"):
        print("AGENTPAUSE_TOKEN is set, and is used instead until you unset it.")


def _once_accepted(new: portal.Portal) -> Any:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        with contextlib.suppress(portal.Refused, portal.Unavailable):
            return new.send("token", timeout=SECONDS)[1]
    raise Problem(f"Nobody typed the code within {_PATIENCE_SECONDS // 60} minutes. Run the command again.")


def logout() -> None:
    portal.login_file().unlink(missing_ok=True)
    print("The token is gone from this machine, and hooks deny every call. To revoke it too, use the portal.")


def status() -> None:
    where = portal.find()
    print(_whose(where.url, where.send("token", timeout=SECONDS)[1]))
    install.report([host for host in install.HOSTS if host.is_here], lambda host: install.check(host, where.url))


def _whose(url: str, token: Any) -> str:
    if not token.get("agent"):
        raise Problem(f"The token is not an agent's. {portal.SIGN_IN}")
    return f"Signed in to {url}, as {token['agent']} acting for {token['acts_for'] or 'nobody'}."
