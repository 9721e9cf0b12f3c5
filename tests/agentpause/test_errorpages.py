"""A person whose request is turned away gets a page that says what to do, and never the API's JSON."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.test import Client

from agentpause.pages import Pages
from approvals.api import bodies

pytestmark = pytest.mark.one_database
LARGEST = 100_000


def answers_to(*sizes):
    """Starts a form of each size at once, and ends none of them."""
    pages = Pages(wsgi=None)

    async def post(size):
        parts, sent = [{"type": "http.request", "body": b"x" * size, "more_body": True}], asyncio.Queue()

        async def receive():
            return parts.pop() if parts else await asyncio.Future()

        await pages({"type": "http", "headers": []}, receive, sent.put)
        start, body = sent.get_nowait(), sent.get_nowait()
        return start["status"], dict(start["headers"]), body["body"].decode()

    async def post_all():
        return await asyncio.gather(*map(post, sizes))

    with ThreadPoolExecutor(1) as thread:  # a browser test may have left a loop running in this one
        return thread.submit(asyncio.run, post_all()).result()


@pytest.mark.parametrize(
    ("sizes", "status", "words"),
    [([LARGEST + 1], 413, "too large"), ([10], 408, "took too long"), ([LARGEST] * 3, 429, "other large forms")],
)
def test_a_form_that_is_not_read_gets_a_page(settings, monkeypatch, sizes, status, words):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = LARGEST
    monkeypatch.setattr(bodies, "SECONDS", 0.01)
    answered, headers, page = answers_to(*sizes)[-1]
    assert (answered, headers[b"Content-Type"]) == (status, b"text/html; charset=utf-8")
    assert (words in page, "Nothing was changed" in page) == (True, True)
    assert b"default-src 'none'" in headers[b"Content-Security-Policy"]
    assert (b"Retry-After" in headers) == (status == 429)


def test_a_form_with_too_many_fields_gets_a_page(settings):
    client = Client(enforce_csrf_checks=True)
    client.cookies[settings.CSRF_COOKIE_NAME] = "a" * 32
    settings.DATA_UPLOAD_MAX_NUMBER_FIELDS = 2
    response = client.post("/admin/login/", "a=1&b=2&c=3", "application/x-www-form-urlencoded")
    assert (response.status_code, "This form is too large" in response.text) == (400, True)


def test_an_unknown_name_gets_a_page_that_names_the_setting_and_not_the_host():
    response = Client().get("/admin/", headers={"Host": "portal.invalid"})
    assert (response.status_code, "AGENTPAUSE_PUBLIC_URL" in response.text) == (400, True)
    assert "portal.invalid" not in response.text
