"""A mail server and an HTTP receiver on loopback, which keep what they are sent."""

import email
import email.policy
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller
from standardwebhooks import Webhook

from tests.support.portal import free_port

SECRET = "whsec_" + "c2VjcmV0" * 4


def live_in(message):
    """What a mail or chat program would act on: links and mentions anywhere, and markup outside code."""
    prose = re.sub(r"`[^`\n]*`|\[[^]\n]*(left out|backtick|new line|U\+\w+)\]", "", message)
    anywhere = r"\r|\nBcc|[\u202e\u2066\x00]|://|<[!@]|(?<!\w)@\w|tel:\d|\w@\w|evil\.example|5807"
    return re.findall(anywhere, message) + re.findall(r"[<>@*`{[]", prose)


class Mailbox:
    def __init__(self):
        self.messages = []
        self.port = free_port()

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def subjects_for(self, username):
        return [message["Subject"] for message in self.messages if message["To"] == f"{username}@example.com"]


@contextmanager
def mail_server():
    mailbox = Mailbox()
    controller = Controller(
        mailbox, hostname="127.0.0.1", port=mailbox.port, server_hostname="localhost", ready_timeout=60
    )
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()


class Receiver(ThreadingHTTPServer):
    """Answers with each of `answers` in turn, and then 204. The answer "hang" says nothing until it is closed."""

    daemon_threads = True
    retry_after = None

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.answers = []
        self.requests = []
        self.closing = threading.Event()

    @property
    def destination(self):
        return {"webhook": self.url, "secret": SECRET}

    def verified(self):
        return [Webhook(SECRET).verify(request.body, request.headers) for request in self.requests]

    def ids(self):
        return [request.headers["webhook-id"] for request in self.requests]

    def bodies(self):
        return [json.loads(request.body) for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = self.server.answers.pop(0) if self.server.answers else 204
        self.server.requests.append(SimpleNamespace(path=self.path, headers=dict(self.headers), body=body))
        if answer == "hang":
            self.server.closing.wait()
            return
        self.send_response(answer)
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def http_receiver():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.closing.set()
            receiver.shutdown()
