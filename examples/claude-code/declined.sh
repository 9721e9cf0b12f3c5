#!/bin/sh
# Tells the portal, whose URL is $1, which calls the developer declined at Claude's own prompt.
# No hook fires for that, but the transcript records it. Only the calls' ids are sent.
event=$(cat)
member() { printf '%s' "$event" | grep -o "\"$1\":\"[^\"]*\"" | head -n 1 | cut -d '"' -f 4; }

ids=$(grep -s '"toolDenialBeforeRun":true' "$(member transcript_path)" | grep '"toolDenialByPerson":true' |
  grep -o '"tool_use_id":"[^"]*"' | cut -d : -f 2- | tail -n 100 | paste -s -d , -)
[ -n "$ids" ] || exit 0

# The token goes in on standard input, where other users' process lists do not show it.
printf 'Authorization: Bearer %s' "$AGENTPAUSE_TOKEN" |
  curl -sS --fail --max-time 10 -o /dev/null -H @- "$1/api/v1/claude/declined" \
    -d "{\"session_id\": \"$(member session_id)\", \"tool_use_ids\": [$ids]}" || exit 1
