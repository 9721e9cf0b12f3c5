"""What programs read besides the API's answers and the journal: error codes, metrics, webhooks and the report."""

import ast
from datetime import UTC, datetime

import msgspec
from prometheus_client import REGISTRY
from rest_framework.exceptions import MethodNotAllowed, NotAcceptable

import agentpause.traffic  # noqa: F401  (it registers each process's metrics)
from approvals.api import problems
from approvals.api.monitoring import Figures
from approvals.domain import refusals
from approvals.models.bookkeeping import Notice
from approvals.notify import messages
from approvals.selectors.report_rows import Row
from tests.compatibility.server_surface import Shapes
from tests.compatibility.surface import fact
from tests.support.portal import ROOT

_BEHIND_THE_API = ("approvals/api/**/*.py", "approvals/domain/**/*.py", "approvals/interop/**/*.py", "agentpause/*.py")
_HAS_NO_ROUTE = ROOT / "approvals/domain/evidence/erasure.py"


def lines():
    for part in (_error_codes, _metrics, _webhooks, _report):
        yield from part()


def _error_codes():
    """From the source, since no request meets them all."""
    unspelt = refusals.NotFound(""), refusals.Forbidden(""), refusals.RunEnded(""), refusals.InFlight()
    answers = [problems.from_exception(error, {}) for error in (*unspelt, MethodNotAllowed(""), NotAcceptable())]
    found = [(answer.status_code, msgspec.json.decode(answer.content)["code"]) for answer in answers]
    for file in (file for pattern in _BEHIND_THE_API for file in ROOT.glob(pattern) if file != _HAS_NO_ROUTE):
        found += filter(None, map(_status_and_code, ast.walk(ast.parse(file.read_text()))))
    return (fact(f"error {code}", f"has the status {status}") for status, code in found)


def _status_and_code(node):
    match node, ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else None:
        case ast.Call(args=[ast.Constant(status), ast.Constant(code), *_]), "problem":
            return status, code
        case ast.Call(args=[ast.Constant(code), *_]), "Conflict":
            return 409, code
        case ast.Call(keywords=[ast.keyword("code", ast.Constant(code))]), "Invalid":
            return 422, code
        case ast.Call(args=[ast.Constant(code), *_]), "slow_down":
            return 429, code
    return None


def _metrics():
    for family in Figures().collect():
        owner = f"metric {family.name}"
        yield fact(owner, f"is a {family.type}")
        for label, value in (pair for sample in family.samples for pair in sample.labels.items()):
            yield fact(owner, f"has the label {label}" if label == "le" else f"{label} is {value!r}")
    # These have no samples until a request is answered.
    for metric in (one for one in REGISTRY._collector_to_names if getattr(one, "_name", "").startswith("agentpause_")):
        owner = f"metric {metric._name}{'_total' if metric._type == 'counter' else ''}"
        yield fact(owner, f"is a {metric._type}")
        yield from (fact(owner, f"has the label {label}") for label in metric._labelnames)


def _webhooks():
    members = msgspec.json.schema(Notice)["$defs"]["Notice"]["properties"]
    body = messages.webhook_body(Notice(**{**dict.fromkeys(members, "a"), "time": datetime.now(UTC)}))
    shapes = Shapes("webhook", {})
    yield from (fact("webhook", f"{name} is always there") for name in body)
    yield from shapes.describe("webhook", "type", members["type"], False)
    for name in body["data"]:
        schema = members.get(name, {"type": "string"})
        [given] = [kind for kind in schema.get("anyOf", [schema]) if kind.get("type") != "null"]  # null is left out
        yield from shapes.describe("webhook", f"data.{name}", given, False)


def _report():
    return (fact("report", f"{name} is column {place}") for place, name in enumerate(Row._fields, 1))
