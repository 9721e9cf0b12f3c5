"""A person at the portal's pages, who sends forms as a browser would: with what the page put in them, and CSRF."""

import re
from html.parser import HTMLParser

from django.contrib.auth import get_user_model
from django.test import Client


class Page(HTMLParser):
    def __init__(self, visitor, response):
        super().__init__()
        self.visitor, self.status, self.html = visitor, response.status_code, response.text
        self.path = response.request["PATH_INFO"].removeprefix("/admin/")
        self.forms, self.links, self.buttons, self.tags = [], [], [], set()
        self._words, self._textarea, self._select = [], None, None
        self.feed(self.html)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        attrs = dict(attributes)
        self.tags.add(tag)
        if tag == "form":
            self.forms.append({})
        elif tag == "a":
            self.links.append(attrs["href"].removeprefix("/admin/"))
        elif tag == "button":
            self.buttons.append(attrs)
        elif tag == "input" and attrs.get("type") == "checkbox" and "checked" in attrs:
            self.forms[-1].setdefault(attrs["name"], []).append(attrs.get("value", "on"))
        elif tag == "input" and "name" in attrs and (attrs["type"] not in ("radio", "checkbox") or "checked" in attrs):
            self.forms[-1][attrs["name"]] = attrs.get("value", "")
        elif tag == "textarea":
            self._textarea = attrs["name"]
        elif tag == "select":
            self._select = attrs["name"]
        elif tag == "option" and "selected" in attrs:
            self.forms[-1][self._select] = attrs.get("value")

    def handle_data(self, data):
        if self._textarea:
            self.forms[-1][self._textarea] = re.sub(r"\r?\n", "\r\n", data.removeprefix("\n"))
            self._textarea = None
        else:
            self._words.append(data)

    def form(self, decision=None):
        return next(form for form in self.forms if form.get("decision") == decision) if decision else self.forms[-1]

    def send(self, decision=None, **typed):
        return self.visitor.post(self.path, **{**self.form(decision), **typed})

    def confirm_steer(self, **typed):
        [confirm] = [button for button in self.buttons if button.get("name") == "reviewed"]
        return self.send("steer", reviewed=confirm["value"], **typed)


class Visitor:
    def __init__(self, username=None):
        self.client = Client(enforce_csrf_checks=True)
        if username:
            self.client.force_login(get_user_model().objects.get(username=username))

    def get(self, path, **query):
        return Page(self, self.client.get(f"/admin/{path}", query or None, follow=True))

    def post(self, path, **data):
        if "csrfmiddlewaretoken" not in data:
            data["csrfmiddlewaretoken"] = self.get("password_change/").form()["csrfmiddlewaretoken"]
        return Page(self, self.client.post(f"/admin/{path}", data, follow=True))

    def request(self, held):
        return self.get(f"approvals/{held['approval']}/")

    def run(self, run, below="", **query):
        return self.get(f"runs/{run.id}/{below}", **query)

    def allow_similar(self, token):
        review = self.get(f"approvals/{token}/grant/").send(reason="Routine")
        [confirm] = [button for button in review.buttons if button.get("name") == "reviewed"]
        return review.send(reviewed=confirm["value"])

    def crawl(self, *starts):
        """One page of each kind that can be reached by links, and every page of a run's own."""
        waiting, kinds = ["", *starts], set()
        while waiting:
            link = waiting.pop().partition("#")[0]
            kind = link if link.startswith(("runs/", "approvals/")) else re.sub(r"[0-9a-f-]{20,}|\d+", "", link)
            kind = re.sub(r"entries/\d+", "entries", kind) if link not in starts else link
            if kind not in kinds and not re.match(r"/|http|\?|.*(receipt|download|export|report|log(in|out))", link):
                kinds.add(kind)
                yield (page := self.get(link))
                waiting += page.links
