people:
  - {username: support-lead, email: lead@example.com, roles: [approver]}
agents:
  - name: payout-bot
    owner: support-lead
    tools: [refund]
    signed_grants:
      - {tool: refund, audience: payments}
    policy:
      default: allow
      rules:
        - {name: large refund, tool: refund, when: "args.amount > 100", then: ask}
