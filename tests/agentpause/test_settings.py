import runpy
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.support.portal import ROOT


@pytest.mark.slow
def test_commands_started_together_on_a_new_home_all_work_and_keep_it_private(own_portal):
    def apply(name):
        return own_portal.run("apply", "-", input=f"people: [{{username: {name}}}]")

    with ThreadPoolExecutor() as pool:
        assert [(done.stdout, done.stderr) for done in pool.map(apply, "abc")] == [
            (f"Created person {n}\n", "") for n in "abc"
        ]
    assert {stat.S_IMODE(path.stat().st_mode) for path in own_portal.home.iterdir()} == {0o600}
    assert stat.S_IMODE(own_portal.home.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("AGENTPAUSE_DATABASE_URL", "mysql://localhost/x", "must start with postgres://"),
        ("AGENTPAUSE_DATABASE_URL", "postgres://nobody@127.0.0.1:{port}/x", "the database is unavailable"),
        ("AGENTPAUSE_EMAIL_URL", "mail.example.com", "must start with smtp://"),
        ("AGENTPAUSE_PUBLIC_URL", "portal.example.com", "must look like"),
        ("AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES", "ture", "must be true or false"),
        ("AGENTPAUSE_TIME_ZONE", "Mars/Olympus", "Mars/Olympus"),
    ],
)
def test_a_bad_setting_gets_a_message_and_no_traceback(own_portal, variable, value, cause):
    own_portal.env[variable] = value.format(port=own_portal.port)
    done = own_portal.run("token", "list")
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (1, True, False)


@pytest.mark.parametrize(
    ("topic", "name", "value"),
    [
        ("web", "PUBLIC_URL", "https://portal.example.com/a b/../portal"),
        ("web", "PUBLIC_URL", "https://portal.example.com?a"),
        ("web", "PUBLIC_URL", "https://me@portal.example.com"),
        ("web", "PROXY_ADDRESSES", "10.0.0.5"),
        ("web", "TRACE_URL", "javascript:{trace_id}"),
        ("web", "TRACE_URL", "https://jaeger.example.com/trace/"),
        ("web", "DRAIN_SECONDS", "5s"),
        ("__init__", "MAX_BODY_BYTES", str(16 * 2**20 + 1)),
        ("logs", "LOG_LEVEL", "loud"),
        ("logs", "LOG_FORMAT", "xml"),
    ],
)
def test_a_mistaken_variable_is_refused_by_name(monkeypatch, topic, name, value):
    monkeypatch.setenv(f"AGENTPAUSE_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=f"AGENTPAUSE_{name}"):
        runpy.run_path(str(ROOT / "agentpause" / "settings" / f"{topic}.py"))


@pytest.mark.parametrize(("url", "port"), [("smtp+ssl://mail.example", 465), ("smtp+ssl://mail.example:2465", 2465)])
def test_mail_over_tls_goes_to_its_usual_port(monkeypatch, url, port):
    monkeypatch.setenv("AGENTPAUSE_EMAIL_URL", url)
    assert runpy.run_path(str(ROOT / "agentpause" / "settings" / "__init__.py"))["EMAIL_PORT"] == port
