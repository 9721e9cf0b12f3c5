"""Short and seeded in the suite. `AGENTPAUSE_TEST_EXAMPLES=5000` searches longer, from a new seed each time."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

BY_HAND = int(os.environ.get("AGENTPAUSE_TEST_EXAMPLES", 0))


def seeded(examples, **more):
    return settings(
        max_examples=BY_HAND or examples,
        derandomize=not BY_HAND,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        **more,
    )


def edits(*words):
    """Up to three changes to a valid text, since random bytes seldom get past a parser's first check."""
    inserted = st.sampled_from([word.encode() for word in ("", *words)]) | st.binary(max_size=3)
    return st.lists(
        st.tuples(st.integers(0, 2**16), st.sampled_from([0, 1, 1, 2, 9, 60]), inserted), min_size=1, max_size=3
    )


def edited(content, changes):
    for place, removed, inserted in changes:
        at = place * 7919 % (len(content) + 1)  # hypothesis favours small numbers, and this spreads them
        content = content[:at] + inserted + content[at + removed :]
    return content
