api() { curl -gfsS -H "Authorization: Bearer $AGENTPAUSE_TOKEN" "{{ address }}/api/v1/$@"; }
field() { grep -o "\"$1\":[^,}]*" | head -n 1 | cut -d : -f 2 | tr -d '" '; }

RUN=$(api runs -d '{"key": "first-'"$(date +%s)"'", "intent": "Refund ORD-3300"}' | field id)
STEP='{"key": "refund", "attempt": "a1", "tool": "refund", "args": {"order": "ORD-3300", "amount": 180}}'

while ANSWER=$(api "runs/$RUN/steps" -d "$STEP") && [ "$(echo "$ANSWER" | field verdict)" = wait ]; do
  echo "Waiting for a person to decide"
  api "runs/$RUN?after=$(echo "$ANSWER" | field seq)&wait=60" > /dev/null
done

if [ "$(echo "$ANSWER" | field verdict)" = go ]; then
  echo "Refunded $(echo "$ANSWER" | field amount)"
  api "runs/$RUN/results" -d '{"key": "refund", "attempt": "a1", "outcome": "done"}' > /dev/null
else
  echo "Not refunded: $ANSWER"
fi
api "runs/$RUN/finish" -d '{"outcome": "completed"}' > /dev/null
