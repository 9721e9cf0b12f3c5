"""What an operator does at the command line, done in this process.

Run as a module, it does the same for another portal's home, and saves each test a second of start-up a command.
"""

import io
import json
import sys
import tempfile
import traceback

import django
from django.contrib.auth import get_user_model
from django.core.management import call_command
from django.db import close_old_connections


def command(*arguments):
    output = io.StringIO()
    call_command(*arguments, stdout=output, stderr=io.StringIO())
    return output.getvalue()


def apply(config, *flags):
    with tempfile.NamedTemporaryFile(suffix=".yaml") as file:
        file.write(config.encode() if isinstance(config, str) else config)
        file.flush()
        return command("apply", file.name, *flags)


def set_password(username, password):
    person = get_user_model().objects.get(username=username)
    person.set_password(password)
    person.save(update_fields=["password"])


if __name__ == "__main__":
    django.setup()
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        close_old_connections()
        try:
            reply = {"value": globals()[name](*arguments)}
        except Exception:
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), flush=True)
