"""The product's settings, plus a check of the rows against the journal after every write.

The portals that tests start load this too, so the check also covers their web and worker processes.
"""

import atexit
import os
import shutil
import tempfile

if not os.environ.get("AGENTPAUSE_TEST_PORTAL"):
    # The test process itself must never touch a developer's own portal.
    for name in [name for name in os.environ if name.startswith("AGENTPAUSE_") and "_TEST_" not in name]:
        del os.environ[name]
    os.environ["AGENTPAUSE_HOME"] = tempfile.mkdtemp(prefix="agentpause-tests-")
    os.environ["AGENTPAUSE_DATABASE_URL"] = os.environ.get("AGENTPAUSE_TEST_DATABASE_URL", "")
    atexit.register(shutil.rmtree, os.environ["AGENTPAUSE_HOME"], ignore_errors=True)
    WHITENOISE_AUTOREFRESH = True  # or each test client would first list every static file

from agentpause.settings import *  # noqa: F403
from agentpause.settings import DATABASES, INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "tests.support.fold_check.FoldCheck"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if DATABASES["default"]["ENGINE"] == "agentpause.sqlite":
    # pytest-django knows SQLite only by Django's own name for it, and would give each worker a file.
    DATABASES["default"]["TEST"] = {"NAME": ":memory:"}
