"""What a person brings to the door: a browser, a phone, a passkey, a mailbox and an account at a provider."""

import base64
import hashlib
import json
import os
import re
import runpy
import time
from importlib.metadata import version
from unittest import mock

import httpx2
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA1, SHA256
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from fido2 import cose, webauthn
from fido2.utils import websafe_encode
from oidc_provider_mock import run_server_in_thread
from packaging.version import Version

from audit import jsontext
from audit.models import Entry
from tests.approvals.admin.visitor import Page, Visitor
from tests.support.api import fresh
from tests.support.portal import ROOT
from tests.support.team import PASSWORD

DAY, ORIGIN = 86400, "https://portal.example.com"
NEW = {"new_password1": "another-long-password", "new_password2": "another-long-password"}


def read_settings(**variables):
    with mock.patch.dict(os.environ, {f"AGENTPAUSE_{name}": value for name, value in variables.items()}):
        return runpy.run_path(str(ROOT / "agentpause" / "settings" / "signin.py"))


def sign_in(username, password=PASSWORD, **sent_with):
    visitor = Visitor()
    visitor.client.defaults.update(sent_with)
    return visitor.get("login/").send(username=username, password=password)


def follow(link):
    return Visitor().get(link.partition("/admin/")[2])


def link_in(message):
    return re.search(r"http\S+", message.body)[0]


def is_in(page):
    return page.visitor.get("runs/").path == "runs/"


def journalled(username, kind=""):
    entries = Entry.objects.filter(stream=f"person:{username}", type__startswith=f"person.{kind}").order_by("seq")
    return [(entry.type.removeprefix("person."), jsontext.loads(entry.payload.text)["data"]) for entry in entries]


class Phone:
    """An authenticator app, which owes nothing to allauth."""

    def __init__(self, page_text):
        self.key = re.search(r"(?:[A-Z2-7]{4} ){7}[A-Z2-7]{4}", page_text)[0].replace(" ", "")

    def code(self, seconds_ahead=0):
        return TOTP(base64.b32decode(self.key), 6, SHA1(), 30).generate(time.time() + seconds_ahead).decode()


def enrol(visitor):
    """Returns the phone, and the recovery codes."""
    page = visitor.get("totp/add/")
    phone = Phone(page.text)
    return phone, recovery_codes(page.send(code=phone.code()))


def recovery_codes(page):
    return re.findall(r"<li>(\d{8})</li>", page.html)


class Key:
    """A passkey and the browser's part in using it. Making one adds it to the visitor's account."""

    def __init__(self, visitor):
        self.id, self.secret, page = os.urandom(16), ec.generate_private_key(ec.SECP256R1()), visitor.get("passkeys/")
        public = cose.ES256.from_cryptography_key(self.secret.public_key())
        made = webauthn.AttestedCredentialData.create(bytes(16), self.id, public)
        said = webauthn.CollectedClientData.create("webauthn.create", self.challenge(page, "add"), ORIGIN)
        attested = webauthn.AttestationObject.create("none", self._data(0x45, made), {})
        sent = self._sent(clientDataJSON=said, attestationObject=attested)
        assert "passkey is added" in page.send(row="", name="Laptop", **sent).text

    def challenge(self, page, purpose):
        asked = {"purpose": purpose, "csrfmiddlewaretoken": page.form()["csrfmiddlewaretoken"]}
        return page.visitor.client.post("/admin/login/passkey/challenge/", asked).json()["publicKey"]["challenge"]

    def answer(self, page, purpose, *, verified=True, origin=ORIGIN):
        said = webauthn.CollectedClientData.create("webauthn.get", self.challenge(page, purpose), origin)
        data = self._data(0x05 if verified else 0x01)
        signature = self.secret.sign(data + said.hash, ec.ECDSA(SHA256()))
        return self._sent(clientDataJSON=said, authenticatorData=data, signature=signature)

    def _data(self, flags, made=b""):
        return webauthn.AuthenticatorData.create(hashlib.sha256(b"portal.example.com").digest(), flags, 0, made)

    def _sent(self, **parts):
        response, key_id = {name: websafe_encode(part) for name, part in parts.items()}, websafe_encode(self.id)
        return {"passkey": json.dumps({"id": key_id, "rawId": key_id, "type": "public-key", "response": response})}


def running_provider(skip_unless_ci):
    if Version(version("oidc-provider-mock")) < Version("0.4") and Version(version("authlib")) >= Version("1.10"):
        skip_unless_ci("oidc-provider-mock 0.3 needs authlib<1.10.")
    return run_server_in_thread()


class Provider:
    def __init__(self, server):
        self.url = f"http://localhost:{server.server_port}"
        self.variables = {
            "OIDC_ISSUER": self.url,
            "OIDC_CLIENT_ID": "portal",
            "OIDC_CLIENT_SECRET": "portal-secret",
            "OIDC_NAME": "Example ID",
            "OIDC_ADMINISTRATOR_GROUPS": "platform",
            "OIDC_APPROVER_GROUPS": "support, /Finance/Team leads",
        }

    def account(self, subject=None, **claims):
        subject = subject or fresh()
        httpx2.put(f"{self.url}/users/{subject}", json=claims, trust_env=False).raise_for_status()
        return subject

    def begin(self, page):
        """Presses the page's button. Returns where it leads."""
        return page.visitor.client.post("/admin/login/sso/", page.forms[0])["Location"]

    def answer(self, address, **typed):
        assert address.startswith(self.url)
        return httpx2.post(address, data=typed, trust_env=False).headers["Location"]

    def sign_in(self, subject, page=None):
        page = page or Visitor().get("login/")
        return Page(page.visitor, page.visitor.client.get(self.answer(self.begin(page), sub=subject), follow=True))
