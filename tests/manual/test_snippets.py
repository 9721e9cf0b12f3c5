"""Every fenced snippet of the manual is taken by a test, or is listed here with the reason why none can run it."""

import ast
import json
import subprocess

import pytest
import yaml

from tests.support.manual import PAGES, find, find_all, snippets_of
from tests.support.portal import ROOT

pytestmark = pytest.mark.one_database

NOT_RUN = {
    ("../README.md", "make test"): "It runs these tests",
    ("../client/README.md", "pip install"): "It would change this environment. The install tests use a new one",
    ("operators/operating.md", "pip install"): "It would change this environment. The install tests use a new one",
    ("reference/benchmarks.md", "make bench"): "It takes minutes, and installs the systems that it compares",
    ("internals/tests.md", "faults.gateways"): "It takes minutes. tests/faults/test_gateways.py runs a small one",
    ("internals/tests.md", "faults.setbacks"): "It takes minutes. tests/faults/test_setbacks.py runs one round",
    (
        "internals/tests.md",
        "python -m tests.faults --seed",
    ): "It takes minutes. tests/faults/ runs the harness at a small size",
    (
        "internals/tests.md",
        "make mutants",
    ): "It takes minutes. tests/faults/test_patches.py checks that each patch applies",
    ("reference/compatibility.md", "compatibility.surface"): "It rewrites a file of the repository",
    ("reference/compatibility.md", "compatibility.dump"): "It rewrites files of the repository",
    ("operators/deployment.md", "useradd"): "It needs root and systemd, and changes the machine",
    ("operators/deployment.md", "systemd-run"): "It needs root and systemd",
    ("operators/deployment.md", "docker compose up"): "It needs Docker",
    ("operators/deployment.md", "docker compose run"): "It needs Docker",
    ("operators/monitoring.md", "-o prometheus"): "It needs root, and Prometheus's system user",
    ("operators/monitoring.md", "scrape_configs"): "It needs Prometheus",
    ("operators/monitoring.md", "histogram_quantile"): "It needs Prometheus",
    (
        "agents/client.md",
        "support.py start",
    ): "tests/client/test_examples.py runs the same commands, with others between",
    (
        "agents/client.md",
        "restock.py start",
    ): "tests/client/test_examples.py runs the same commands, with others between",
}
PARSERS = {
    "sh": lambda text: subprocess.run(["sh", "-n"], input=text, text=True, check=True),
    "python": ast.parse,
    "json": json.loads,
    "yaml": yaml.safe_load,
}
ALL = [one for page in PAGES for one in snippets_of(page)]


def taken_by_tests():
    taken = set()
    for file in (ROOT / "tests").rglob("*.py"):
        source = file.read_text()
        for node in ast.walk(ast.parse(source)) if "tests.support.manual" in source else ():
            match node:
                case ast.Call(ast.Name("snippet" | "sample"), [ast.Constant(page), ast.Constant(words)]):
                    taken.add(find(page, words))
                case ast.Call(ast.Name("snippets"), [ast.Constant(page), ast.Constant(language)]):
                    taken.update(find_all(page, language))
    return taken


def test_a_snippet_is_either_taken_by_a_test_or_listed_as_not_run():
    taken, listed = taken_by_tests(), {find(page, words) for page, words in NOT_RUN}
    assert [str(one) for one in ALL if one not in taken | listed] == [], "Run these in a test, or list them."
    assert [str(one) for one in taken & listed] == [], "A test takes these, so take them off the list."


def test_every_snippet_names_its_language():
    assert [str(one) for one in ALL if one.language not in {*PARSERS, "ts", "xml", "promql", "text"}] == []


@pytest.mark.parametrize("language", PARSERS)
def test_a_snippet_is_well_formed_in_its_language(language):
    def is_well_formed(text):
        try:
            PARSERS[language](text)
        except (subprocess.CalledProcessError, SyntaxError, ValueError, yaml.YAMLError):
            return False
        return True

    assert [str(one) for one in ALL if one.language == language and not is_well_formed(one.text)] == []
