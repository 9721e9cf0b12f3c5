"""What an HTTP caller gets. The gateway's own answers are errors that SDKs raise, and do not send again unasked."""

import json
import re
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.responses import JSONResponse, Response

from agentpause_client.adapters.core import answers
from agentpause_client.errors import Refused
from agentpause_client.gateway.admission import NO_TOKEN
from agentpause_client.gateway.api.upstream import Reply
from agentpause_client.gateway.outcomes import REPEATED, Answered, Held

_CODES = {
    400: "refused",
    401: "unauthenticated",
    403: "not_run",
    410: "result_lost",
    413: "refused",
    424: "failed",
    428: "held",
}


def error(status: int, message: str) -> Response:
    """Stripe's SDKs, and those like them, show `error.message`. GitHub's show `message`."""
    code = f"agentpause_{_CODES[status]}"
    body = {"message": message, "error": {"type": "invalid_request_error", "code": code, "message": message}}
    return JSONResponse(body, status, {"Stripe-Should-Retry": "false", "X-Should-Retry": "false"})


def refused(status: int, why: str) -> Response:
    return error(status, answers.not_run(why).text)


def of_hold(held: Held, reply: Reply | None, api: str, here: str) -> Response:
    if isinstance(held.why, Refused):
        return refused(401, NO_TOKEN) if held.why.status == 401 else error(400, held.text)
    # Its SDK knows how long to wait, and the approval stands.
    return _relayed(reply, None, api, here) if reply and reply.status == 429 else error(428, held.text)


def of_answer(outcome: Answered, reply: Reply | None, api: str, here: str) -> Response:
    """`reply` is the upstream's, if this very request was sent."""
    answer = outcome.answer
    if reply and outcome.sent_in:
        return _relayed(reply, answer.note if answer.ran else None, api, here)
    if not answer.ran:
        return error(424 if outcome.sent_in else 403, answer.text)
    if answer.result is None:
        return error(410, f"[agentpause] This call took effect, but the API's answer is lost. {answers.NO_RETRY}")
    return _relayed(Reply.of_stored(answer.result), "\n".join(filter(None, [REPEATED, answer.note])), api, here)


def _relayed(reply: Reply, note: str | None, api: str, here: str) -> Response:
    """SDKs follow the API's own URLs, so those must lead back to the gateway. One within a text is left as it is."""
    headers, body = dict(reply.headers), reply.body
    end = r'(?=[/?">\\]|$)'
    for name in headers.keys() & {"link", "location", "content-location"}:
        # One that starts with a slash is below the API's own path, or of no use to the caller.
        own = f"(?:^|(?<=<))(?:{re.escape(api)}|(?=/[^/]){re.escape(urlsplit(api).path)}){end}"
        headers[name] = re.sub(own, lambda _: here, headers[name])
    if "json" in headers.get("content-type", ""):
        own = r'(?<!\\)"' + re.escape(api).replace("/", r"\\?/") + end
        body = re.sub(own.encode(), lambda _: json.dumps(here)[:-1].encode(), body)
        with suppress(ValueError, RecursionError):  # a model sees the body, and never a header
            if note and isinstance(document := json.loads(body), dict):
                body = json.dumps({**document, "agentpause": note}).encode()
    if note:
        headers["agentpause-note"] = json.dumps(note[:1000])
    return Response(body, reply.status, headers)
