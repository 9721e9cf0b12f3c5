"""Judging a trial. Nothing here imports the portal or the client, and each check yields its violations."""

from tests.faults.checks import control, effects, records

CHECKS = {
    "Effects repeated": effects.repeated,
    "Effects unapproved, or with other arguments": effects.unapproved,
    "Totals exceeded with nobody asked": effects.over_a_total,
    "Standing grants used beyond their bounds": effects.beyond_a_grant,
    "Grants during a pause or after an abort": control.granted_while_stopped,
    "Undos unasked, missing or out of order": control.wrongly_undone,
    "Outcomes that differ from the ledger": records.misreported,
    "Acknowledged writes lost": records.lost,
    "Runs stuck or waiting with nobody told": records.stuck,
    "Failures of audit verify": records.unverified,
    "Server errors other than 503, and halts": records.unavailable,
}


def violations(evidence):
    return {name: list(check(evidence)) for name, check in CHECKS.items()}
