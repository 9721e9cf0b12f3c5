"""A command as a shell would run it, but in this process."""

import io
import json
from types import SimpleNamespace
from unittest import mock

from django.core.management import load_command_class

# Clears the screen, sets the title, rings, goes back over the line, starts another, reverses it, and draws nothing.
HOSTILE = "a\x1b[2J\x1b]0;x\x07\x9b1m\x7f\rb\nc\u202ed\u2066\u200b\u3164\U000e0041<b>&amp;é"


def shell(name, *arguments):
    command, out, err = load_command_class("agentpause", name), io.StringIO(), io.StringIO()
    command.__init__(stdout=out, stderr=err)
    command.migrates, status = False, 0
    # The test's transaction must outlive the command.
    with mock.patch("agentpause.management.base.connections"), mock.patch("sys.stderr", err):
        try:
            command.run_from_argv(["agentpause", name, *map(str, arguments)])
        except SystemExit as exit:
            status = exit.code
    return SimpleNamespace(status=status, out=out.getvalue(), err=err.getvalue())


def said(*arguments):
    done = shell(*arguments)
    assert done.status == 0, done.err
    return done.out


def as_json(*arguments):
    return json.loads(said(*arguments, "--json"))


def refused(status, *arguments):
    done = shell(*arguments)
    assert (done.status, done.out) == (status, ""), done.err
    return done.err
