people:
  - {username: support-lead, email: support-lead@example.com, roles: [approver]}
agents:
  - name: claude-refund-bot
    owner: support-lead
    tools: [refund]
    policy:
      default: allow
      rules:
        - {name: large refund, tool: refund, when: "args.amount > 100", then: ask}
