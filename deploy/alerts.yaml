# Prometheus rules, for a scrape job named agentpause. Every node reports the database's figures, hence the max().
groups:
  - name: agentpause
    rules:
      - alert: AgentpauseNodeDown
        expr: up{job="agentpause"} == 0
        for: 2m
        annotations: { summary: "A node is down, has lost the database, or refuses the scraper's token." }
      - alert: AgentpauseWorkerDown
        expr: time() - max(agentpause_worker_last_seen_timestamp_seconds) > 120
        for: 1m
        annotations: { summary: "No worker runs, so nobody is notified and deadlines pass unmet." }
      - alert: AgentpauseDeadlinesLate
        expr: max(agentpause_deadlines_lag_seconds) > 60
        for: 2m
        annotations: { summary: "A deadline passed over a minute ago, and is not enforced." }
      - alert: AgentpauseNotificationsStuck
        expr: max(agentpause_outbox_lag_seconds) > 60 or max(agentpause_outbox_failures) > 0
        for: 10m
        annotations: { summary: "Notifications are late, or are not arriving." }
      - alert: AgentpauseLogAtRisk
        expr: max(agentpause_sealing_lag_seconds) > 300 or max(agentpause_verification_failed) == 1
        for: 1m
        annotations: { summary: "The log is not being sealed, or failed its verification." }
      - alert: AgentpauseOutcomeUnknown
        expr: max(agentpause_unknown_outcomes) > 0
        for: 30m
        annotations: { summary: "An action may or may not have happened, and nobody has settled it." }
      - alert: AgentpauseApprovalWaiting
        expr: max(agentpause_approvals_oldest_pending_seconds) > 4 * 3600
        annotations: { summary: "An approval has waited for four hours." }
      - alert: AgentpauseErrors
        expr: sum(rate(agentpause_http_requests_total{status=~"5..", kind!="probe"}[5m])) > 0.1
        for: 5m
        annotations: { summary: "Requests are failing." }
