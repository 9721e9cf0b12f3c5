"""The API without a server: the handler that production uses, in the test's own thread and transaction."""

import json as stdlib_json
from functools import partial
from types import SimpleNamespace
from urllib.parse import unquote, urlencode

from approvals.api import dispatch
from tests.support import operator


def send(method, path, *, json=None, content=None, params=None, headers=None):
    body = (content or b"") if json is None else stdlib_json.dumps(json)
    path, _, query = path.partition("?")
    sent = {"Host": "testserver", "Content-Type": "application/json", **(headers or {})}
    scope = {
        "type": "http",
        "method": method,
        "path": unquote(path),
        "query_string": (urlencode(params, doseq=True) if params else query).encode(),
        "headers": [(name.lower().encode(), value.encode()) for name, value in sent.items()],
        "client": ("127.0.0.1", 0),
    }
    response = dispatch.answer(scope, body.encode() if isinstance(body, str) else body)
    response.json = partial(stdlib_json.loads, response.content)
    return response


# Stands in for a `Portal`.
portal = SimpleNamespace(send=send, apply=operator.apply, command=operator.command, set_password=operator.set_password)
