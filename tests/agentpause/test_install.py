"""The distributions, installed outside the checkout. These tests need a package index."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx2
import pytest

from tests.support.demo import Demo, plain_environment, running
from tests.support.portal import ROOT, eventually

pytestmark = [pytest.mark.needs("git"), pytest.mark.one_database, pytest.mark.slow]


def run(*command, **options):
    done = subprocess.run(command, env=plain_environment(), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def uv(*arguments):
    return run(Path(sys.executable).with_name("uv"), *arguments, cwd="/")


@pytest.fixture
def repository(tmp_path):
    """The working tree as one commit, so that uncommitted work is tested too."""
    copy = shutil.copytree(ROOT, tmp_path / "repository", ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Copy", cwd=copy)
    return copy


def install(directory, requirement):
    uv("venv", "--python", sys.executable, directory / "venv")
    uv("pip", "install", "--python", directory / "venv", requirement)
    return directory / "venv" / "bin"


def assert_page_and_its_files_load(url, path):
    page = httpx2.get(url + path, follow_redirects=True)
    files = re.findall(r'(?:src|href)="(/static/[^"]+)"', page.text)
    assert (page.status_code, bool(files)) == (200, True)
    assert [file for file in files if httpx2.get(url + file).status_code != 200] == []
    assert not re.search(r'<(?:script|link)[^>]+"(?:https?:)?//', page.text)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_server_serves_and_demonstrates(repository, tmp_path, source):
    if source == "wheel":
        uv("build", "--out-dir", tmp_path / "dist", repository)
    requirement = next(tmp_path.glob("dist/*.whl")) if source == "wheel" else f"git+{repository.as_uri()}"
    program = install(tmp_path, requirement) / "agentpause"

    with running(program, "serve", tmp_path, AGENTPAUSE_HOME=str(tmp_path / "home")) as (url, printed):
        assert_page_and_its_files_load(url, "/")
        assert_page_and_its_files_load(url, "/api/v1/docs")
        assert_page_and_its_files_load(url, re.search(rf"works once:\s+{url}(\S+)", printed())[1])
        assert "DEBUG" not in httpx2.get(f"{url}/nowhere").text

    with running(program, "demo", tmp_path) as started:
        demo = Demo(program, *started)
        demo.owner.decide(demo.request("ORD-3300")["token"], "approve")
        paid = eventually(lambda: demo.ledger("refund", order="ORD-3300"))
        assert paid == [("refund", {"order": "ORD-3300", "amount": 180})]


def test_the_client_installs_without_django(repository, tmp_path):
    python = install(tmp_path, f"git+{repository.as_uri()}#subdirectory=client") / "python"
    check = "import importlib.util, agentpause_client as c; print(c.Agent.__name__, importlib.util.find_spec('django'))"
    assert run(python, "-c", check, cwd=tmp_path) == "Agent None\n"


@pytest.mark.parametrize("distribution", [".", "client"])
def test_a_wheel_carries_the_licence_and_declares_it(repository, tmp_path, distribution):
    uv("build", "--out-dir", tmp_path / "dist", repository / distribution)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    [about] = (entry for entry in zipfile.Path(wheel).iterdir() if entry.name.endswith(".dist-info"))
    assert "License-Expression: Apache-2.0" in (about / "METADATA").read_text().splitlines()
    assert (about / "licenses" / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
