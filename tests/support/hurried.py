"""Settings for a portal whose clock is ahead by the seconds in the file AGENTPAUSE_TEST_CLOCK."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.utils import timezone

from agentpause.settings import *  # noqa: F403

_AHEAD = Path(os.environ["AGENTPAUSE_TEST_CLOCK"])
timezone.now = lambda: datetime.now(UTC) + timedelta(seconds=int(_AHEAD.read_text()))
