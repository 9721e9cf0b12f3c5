"""Planted faults in guards that no trial reaches. Each must fail the test file that is named for it."""

from tests.faults.patches import Patch

_CLIENT, _VERIFIER = "client/agentpause_client", "audit/verifier"
_CODING = "tests/approvals/domain/reading/test_coding_policy.py"
_SIGNED, _SLACK = "tests/client/test_signed_grants.py", "tests/approvals/slack"
_AUDITING = "tests/approvals/commands/auditing"


def _removed(name, tests, module, condition, package="approvals/domain"):
    return Patch(name, None, module, condition, "False", package, trial=tests)


GUARDS = [
    Patch(
        "allowing one command allows what is chained to it",
        None,
        "policy/judging",
        "uncovered.pop(id(part), None)",
        "uncovered.clear()",
        trial=_CODING,
    ),
    Patch("what cannot be known is allowed", None, "policy/judging", "if doubts:", "if False:", trial=_CODING),
    Patch(
        "a rule about pip is not tried on pip3",
        None,
        "policy/judging",
        "unversioned(one.program) for",
        "one.program for",
        trial=_CODING,
    ),
    Patch(
        "a path is not made normal",
        None,
        "reading/paths",
        'posixpath.normpath(re.sub("^/+", "/", text))',
        "text",
        trial=_CODING,
    ),
    _removed(
        "a search prints credentials that it does not name",
        "tests/approvals/domain/reading/test_searching.py",
        "reading/commands",
        "search and word.known and not word.is_tracked",
    ),
    Patch(
        "an MCP server's answer keeps the gateway's credential",
        None,
        "gateway/mcp/upstream",
        "self._scrub(await call_next(message))",
        "await call_next(message)",
        _CLIENT,
        trial="tests/integrations/mcp/test_credentials.py",
    ),
    _removed(
        "a once call under other parameters is a new one",
        "tests/client/test_deploys.py",
        "steps/lookalikes",
        "step.run != run.id",
    ),
    _removed(
        "a vote needs no step-up",
        "tests/approvals/signin/test_step_up.py",
        "approvals/proofs",
        "self.step_up and not proof",
    ),
    _removed(
        "a finish ignores an edit",
        "tests/approvals/api/test_fewer_requests.py",
        "runs/lifecycle",
        "run.edited_seq > seq",
    ),
    _removed(
        "Slack approves what it has not shown",
        f"{_SLACK}/test_deciding.py",
        "acts",
        "why_not or not delivery.posted.is_whole",
        "approvals/slack",
    ),
    Patch(
        "another workspace may act in Slack",
        None,
        "listener",
        'team == workspace == user.get("team_id", team)',
        "True",
        "approvals/slack",
        trial=_SLACK,
    ),
    Patch(
        "a signed grant may be used twice",
        None,
        "signed_grants",
        ".rowcount == 1",
        ".rowcount >= 0",
        _CLIENT,
        trial=_SIGNED,
    ),
    _removed("a withdrawn signed grant stands", _SIGNED, "signed_grants", 'answer["stands"] is not True', _CLIENT),
    Patch(
        "an outage lets a paused, observed conversation go on",
        None,
        "events",
        " and not stopped.exists()",
        "",
        "client/agentpause_hook",
        trial="tests/client/hook/test_events.py",
    ),
    _removed(
        "a pack may leave entries out",
        f"{_AUDITING}/test_packs.py",
        "packs/period",
        "self._left_out is not None",
        _VERIFIER,
    ),
    _removed(
        "a retired key still signs",
        f"{_AUDITING}/test_rotation.py",
        "keyring",
        "signed.size > handover.last.size",
        _VERIFIER,
    ),
    _removed(
        "a stamp of another history counts",
        f"{_AUDITING}/test_stamps.py",
        "stamps",
        "not merkle.extends(signed.root, signed.size, stamped.root, stamped.size, hashes)",
        _VERIFIER,
    ),
]
