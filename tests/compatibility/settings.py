"""The tests' settings, with the clock put back to when a dump was made, so that nothing in it has expired."""

import os
import time

import time_machine

from tests.support.settings import *  # noqa: F403

if not time_machine.escape_hatch.is_travelling():
    time_machine.travel(time.time() - float(os.environ["AGENTPAUSE_TEST_SECONDS_BACK"])).start()
