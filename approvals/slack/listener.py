"""The Socket Mode connection of a `serve` process. Slack sends each act to one of an app's connections."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from django.conf import settings
from django.core.cache import cache
from django.db import connections
from rest_framework.exceptions import ValidationError
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.client import BaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.webhook import WebhookClient

from approvals.commands.fields import each_error
from approvals.domain.refusals import Refusal
from approvals.notify.channels import TIMEOUT_SECONDS, NotDelivered
from approvals.slack import api, blocks
from approvals.slack.acts import Acts, Payload, mistakes_in
from audit import jsontext

logger = logging.getLogger(__name__)
_RETRY_SECONDS = 15
_REMEMBERED_SECONDS = 7 * 86400


@contextmanager
def listening(portal_url: str) -> Iterator[None]:
    """It connects in the background, so that the portal starts while Slack is away."""
    stopping = threading.Event()
    with api.calling() as web:
        socket = SocketModeClient(settings.AGENTPAUSE_SLACK_APP_TOKEN, web_client=web, concurrency=4)

    def connect() -> None:
        while not stopping.is_set():
            try:
                with api.calling() as slack:
                    socket.socket_mode_request_listeners = [partial(_hear, slack.auth_test()["team_id"], portal_url)]
                    socket.connect_to_new_endpoint()  # from here on, the SDK reconnects by itself
                return
            except Exception as failure:  # whatever it is, nothing else would try again
                logger.warning("Could not connect to Slack, and will try again: %s", failure)
                stopping.wait(_RETRY_SECONDS)

    threading.Thread(target=connect, name="connecting to Slack", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
        socket.close()


def _hear(workspace: str, portal_url: str, socket: BaseSocketModeClient, request: SocketModeRequest) -> None:
    def acknowledge(answer: Payload | None) -> None:
        socket.send_socket_mode_response(SocketModeResponse(request.envelope_id, answer))

    try:
        handle(workspace, portal_url, request.payload, acknowledge)
    finally:
        connections.close_all()


def handle(workspace: str, portal_url: str, payload: Payload, acknowledge: Callable[[Payload | None], None]) -> None:
    """Slack needs the acknowledgement within three seconds, so nothing is written before it."""
    kind = "command" if "command" in payload else payload.get("type")
    if kind == "command":
        team, user = payload["team_id"], {"id": payload["user_id"]}
    else:
        team, user = (payload.get("team") or {}).get("id"), payload.get("user", {})
    # In a channel that is shared with another workspace, the team is ours and the user's is not.
    is_ours = team == workspace == user.get("team_id", team)
    mistakes = mistakes_in(payload["view"]) if is_ours and kind == "view_submission" else None
    acknowledge({"response_action": "errors", "errors": mistakes} if mistakes else None)
    if mistakes or not is_ours:
        return
    acts = Acts(f"{workspace}:{user['id']}", portal_url)
    act = {"command": acts.command, "block_actions": acts.tap, "view_submission": acts.submit}.get(kind or "")
    if act and (said := _outcome(act, payload)):
        _tell(payload, user["id"], said)


def _outcome(act: Callable[[Payload], str | None], payload: Payload) -> str | None:
    try:
        # A tap only opens a dialog, for which Slack allows three seconds too, and which it opens once.
        opens_dialog = "actions" in payload and payload["actions"][0]["action_id"] != "next"
        # Every node shares this cache. A pause that came again after its resume would otherwise pause again.
        key = f"slack-act:{payload['trigger_id']}"
        is_new = opens_dialog or cache.add(key, True, _REMEMBERED_SECONDS) or key not in cache  # `add` hides a failure
        return act(payload) if is_new else None
    except Refusal as refusal:
        return getattr(refusal, "problem", refusal.detail)
    except ValidationError as error:
        return " ".join(f"{field}: {problem}" for field, problem in each_error(error.detail))
    except NotDelivered as failure:
        return f"{failure} Try again."
    except Exception:
        logger.exception("Could not carry out what someone did in Slack")
        return "The portal failed, and may not have done it. Look there before you try again."


def _tell(payload: Payload, user: str, said: str) -> None:
    shown = [blocks.section(said)]
    if "command" in payload:  # it may be typed in a channel that the app is not in
        WebhookClient(payload["response_url"], TIMEOUT_SECONDS).send(text="agentpause", blocks=shown)
        return
    channel = jsontext.loads(payload["view"]["private_metadata"])[0] if "view" in payload else payload["channel"]["id"]
    with api.calling() as slack:
        slack.chat_postEphemeral(channel=channel, user=user, text="agentpause", blocks=shown)
