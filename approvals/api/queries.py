"""What each route accepts in its query string."""

from typing import get_args

from rest_framework import serializers

from approvals.api.fields import MAX_SEQ, Choice, Name, Strict, Wait
from approvals.contract.state.runs import Status
from approvals.contract.state.steps import ApprovalStatus


class After(Strict):
    after = serializers.IntegerField(min_value=0, max_value=MAX_SEQ, default=0, help_text="A seq.")


class RunQuery(After):
    wait = Wait()


class SeqPage(After):
    limit = serializers.IntegerField(min_value=1, max_value=5000, default=2000)


class CursorPage(Strict):
    cursor = Name(required=False, help_text="From `next`.")
    limit = serializers.IntegerField(min_value=1, max_value=500, default=100)


class RunFilter(CursorPage):
    status = Choice(get_args(Status), required=False, allow_blank=True)
    liveness = Choice(["ok", "lost"], required=False, allow_blank=True)
    agent = serializers.CharField(required=False, allow_blank=True)
    parent = serializers.CharField(required=False, allow_blank=True)  # type: ignore[assignment]


class ApprovalFilter(CursorPage):
    status = Choice(get_args(ApprovalStatus), required=False, allow_blank=True)
    run = serializers.CharField(required=False, allow_blank=True)


class EscalationFilter(CursorPage):
    status = Choice(["open", "acknowledged", "resolved"], required=False, allow_blank=True)
    run = serializers.CharField(required=False, allow_blank=True)


class GrantFilter(CursorPage):
    agent = serializers.CharField(required=False, allow_blank=True)
