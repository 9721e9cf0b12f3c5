"""Calls to Slack's Web API. They touch no database."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import yaml
from django.conf import settings

from approvals.models.bookkeeping import Posted
from approvals.notify.channels import TIMEOUT_SECONDS, NotDelivered, in_plain_words
from approvals.slack.messages import Message

if TYPE_CHECKING:
    from slack_sdk import WebClient

MANIFEST = Path(__file__).with_name("manifest.yaml")
_MEANINGS = {
    "invalid_auth": "It does not accept the token.",
    "token_revoked": "The token has been revoked.",
    "account_inactive": "The app has been removed from the workspace.",
    "missing_scope": "The token lacks a scope.",
    "message_not_found": "The message has been deleted there.",
    "not_in_channel": "Invite the app to the channel, with /invite @agentpause.",
    "channel_not_found": "Check the channel's ID, and invite the app to it with /invite @agentpause.",
}


def is_set_up() -> bool:
    return bool(settings.AGENTPAUSE_SLACK_BOT_TOKEN)


@contextmanager
def calling() -> Iterator["WebClient"]:
    """Raises NotDelivered, with the cause in plain words."""
    if not is_set_up():
        raise NotDelivered("Slack is not set up here (AGENTPAUSE_SLACK_BOT_TOKEN).", final=True)
    from slack_sdk import WebClient  # it is an extra
    from slack_sdk.errors import SlackApiError

    token, url = settings.AGENTPAUSE_SLACK_BOT_TOKEN, settings.AGENTPAUSE_SLACK_API_URL
    try:
        yield WebClient(token, base_url=url, timeout=TIMEOUT_SECONDS, retry_handlers=[])  # the outbox retries
    except SlackApiError as error:
        answer = error.response
        code = str(answer.get("error"))[:60]
        wait = _header(answer.headers, "retry-after")
        raise NotDelivered(
            f"Slack answered {code}. {_MEANINGS.get(code, '')}".strip(),
            final=code == "message_not_found",
            wait=timedelta(seconds=int(wait[:9]) if wait.isdecimal() else 0),
        ) from None
    except OSError as error:
        raise NotDelivered(f"Slack did not answer. {in_plain_words(error)}") from None


def show(message: Message, posted: Posted | None) -> Posted:
    """Posts it, or changes what was posted if that differs."""
    channel, ts = (posted.channel, posted.ts) if posted else (message.to, "")
    with calling() as slack:
        if posted is None:
            answer = slack.chat_postMessage(
                channel=channel,
                text=message.text,
                blocks=message.blocks,
                thread_ts=message.thread,
                reply_broadcast=message.is_broadcast or None,
                unfurl_links=False,
            )
            channel, ts = answer["channel"], answer["ts"]
        elif posted.digest != message.digest:
            slack.chat_update(channel=channel, ts=ts, text=message.text, blocks=message.blocks)
    thread = posted.thread if posted else message.thread
    return Posted(channel=channel, ts=ts, thread=thread, digest=message.digest, is_whole=message.is_whole)


def check() -> list[tuple[bool, str]]:
    """Tries each token, and says whether it works."""

    def bot(slack: "WebClient") -> str:
        answer = slack.auth_test()
        granted = _header(answer.headers, "x-oauth-scopes")
        needed = yaml.safe_load(MANIFEST.read_text())["oauth_config"]["scopes"]["bot"]
        if lacking := set(needed) - set(granted.replace(",", " ").split()):
            raise NotDelivered(f"It lacks {' and '.join(sorted(lacking))}. Install the app again from the manifest.")
        return f"It works, as {answer['user']} in the workspace {answer['team']}."

    def app(slack: "WebClient") -> str:
        slack.apps_connections_open(app_token=settings.AGENTPAUSE_SLACK_APP_TOKEN)
        return "It works, and Slack offers a Socket Mode connection."

    found = []
    for name, attempt in (("The bot token", bot), ("The app-level token", app)):
        try:
            with calling() as slack:
                found.append((True, f"{name}: {attempt(slack)}"))
        except NotDelivered as failure:
            found.append((False, f"{name}: {failure}"))
    return found


def _header(headers: dict[str, str], wanted: str) -> str:
    return {name.lower(): value for name, value in headers.items()}.get(wanted, "")
