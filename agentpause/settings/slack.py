"""The Slack app, which docs/operators/slack.md describes."""

from importlib.util import find_spec

from django.core.exceptions import ImproperlyConfigured

from agentpause.settings import variables

AGENTPAUSE_SLACK_BOT_TOKEN = variables.text("SLACK_BOT_TOKEN")
AGENTPAUSE_SLACK_APP_TOKEN = variables.text("SLACK_APP_TOKEN")
AGENTPAUSE_SLACK_API_URL = variables.text("SLACK_API_URL", "https://slack.com/api").rstrip("/") + "/"

if AGENTPAUSE_SLACK_BOT_TOKEN or AGENTPAUSE_SLACK_APP_TOKEN:
    if not AGENTPAUSE_SLACK_BOT_TOKEN.startswith("xoxb-"):
        raise ImproperlyConfigured("AGENTPAUSE_SLACK_BOT_TOKEN must be the app's bot token, which starts with xoxb-.")
    if not AGENTPAUSE_SLACK_APP_TOKEN.startswith("xapp-"):
        raise ImproperlyConfigured("AGENTPAUSE_SLACK_APP_TOKEN must be an app-level token, which starts with xapp-.")
    if not AGENTPAUSE_SLACK_API_URL.startswith(("https://", "http://")):
        raise ImproperlyConfigured("AGENTPAUSE_SLACK_API_URL must start with https://.")
    if not find_spec("slack_sdk"):
        raise ImproperlyConfigured("Slack's tokens are set, but its SDK is missing. Install agentpause-server[slack].")
