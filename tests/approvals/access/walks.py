"""How each kind of expectation is checked. A walk yields what is wrong, so that one run reports all of it."""

from tests.approvals.access.expectations import (
    EVERYONE,
    NOBODY,
    ONE_OF_EACH_ROLE,
    PEOPLE,
    SEES_RUN,
    Api,
    Open,
    Page,
    Stock,
    Tool,
)
from tests.approvals.access.scene import PRIVATE, filled
from tests.approvals.admin import visitor
from tests.support import mcp_tasks

SIGN_IN = "sent to sign in"


def judge(who, method, answer, statuses, *, writes=False):
    """`writes` is whether it must change something, or None if it may."""
    status = SIGN_IN if answer.response.get("Location", "").startswith("/admin/login/") else answer.status
    if status not in statuses:
        yield f"{method} as {who}: {status}, not {statuses}"
    if who not in SEES_RUN and PRIVATE in answer.text:
        yield f"{method} as {who}: shows the run's text"
    if writes is not None and bool(answer.written) != writes:
        yield f"{method} as {who}: wrote to {answer.written or 'nothing'}"


def refusal(who, route):
    return {403 if who in route.sees else 404}


def api(scene, route, path, things):
    for method, may in (("GET", route.get), ("POST", route.post)):
        for who in sorted(EVERYONE | NOBODY):
            answer = scene.ask(who, "api", method, path, filled(route.body, things) if method == "POST" else None)
            if who in route.nobody or may is None:
                yield from judge(who, method, answer, {401 if who in route.nobody else 405})
            elif who not in may:
                yield from judge(who, method, answer, refusal(who, route))
            elif method == "GET":
                yield from judge(who, method, answer, {200})
            else:  # 409 comes after the body and the caller have passed
                yield from judge(who, method, answer, {200, 201, 204, 409}, writes=None)


def page(scene, route, path, things):
    # Pages are slow to draw, and how someone stands to the run or its agent matters only where one is named.
    forms, callers = {}, sorted((ONE_OF_EACH_ROLE if route.sees == PEOPLE else PEOPLE) | NOBODY)
    for who in callers:
        answer = scene.ask(who, "pages", "GET", path)
        yield from judge(who, "GET", answer, _at_page(who, route, route.opens))
        if who in route.sends:
            forms[who] = _form(scene, who, route, path, answer, filled(route.body, things))
    # Those who may not are given a form that works for someone who may.
    working = next(iter(forms.values()), filled(route.body, things))
    for who in callers:
        answer = scene.ask(who, "pages", "POST", path, forms.get(who, working))
        statuses = _at_page(who, route, route.sends or route.asks or route.opens)
        yield from judge(who, "POST", answer, statuses, writes=who in route.sends)


def _at_page(who, route, may):
    return {SIGN_IN} if who in NOBODY else {200, 302} if who in may else refusal(who, route)


def _form(scene, who, route, path, opened, typed):
    def read(answer):
        shown = visitor.Page(None, answer.response)
        forms = [form for form in shown.forms if form.keys() & {"reason", "seen", "digest_at"}] or [{}]
        confirm = {button["name"]: button["value"] for button in shown.buttons if button.get("name") == "reviewed"}
        return {**forms[0], **confirm, "reason": "Walking the routes", **typed}

    form = read(opened)
    if route.reviewed and "reviewed" not in form:
        return read(scene.ask(who, "pages", "POST", path, form))
    return form


def open_to_all(scene, route, path, things):
    for method, statuses in (("GET", route.get), ("POST", route.post)):
        for who in sorted(ONE_OF_EACH_ROLE | NOBODY):
            answer = scene.ask(who, "pages", method, path, filled(route.body, things) if method == "POST" else None)
            writes = method == "POST" and who in route.journals
            yield from judge(who, method, answer, statuses | ({SIGN_IN} if 302 in statuses else set()), writes=writes)
            if PRIVATE in answer.text:
                yield f"{method} as {who}: shows the run's text"


def stock(scene, route, path, things):
    for method, status in (("GET", route.get), ("POST", route.post)):
        for who in sorted(ONE_OF_EACH_ROLE | NOBODY):
            answer = scene.ask(who, "pages", method, path, {} if method == "POST" else None)
            yield from judge(who, method, answer, {SIGN_IN if who in NOBODY else status})


def tool(scene, route, path, things):
    body, headers = mcp_tasks.request("tools/call", {"name": "watch_run", "arguments": {"run_id": things["run_id"]}})
    for who in sorted(EVERYONE | NOBODY):
        yield from judge(who, "GET", scene.ask(who, "api", "GET", path), {401 if who in NOBODY else 405})
        answer = scene.ask(who, "api", "POST", path, body, headers)
        yield from judge(who, "POST", answer, {401 if who in NOBODY else 200})
        if ("taskId" in answer.text) != (who in route.learns):
            yield f"POST as {who}: {answer.text}"


WALKS = {Api: api, Page: page, Open: open_to_all, Stock: stock, Tool: tool}
