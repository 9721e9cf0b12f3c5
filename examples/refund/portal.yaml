people:
  - {username: support-lead, email: lead@example.com, roles: [approver]}
agents:
  - name: refund-bot
    owner: support-lead
    tools: [lookup_order, refund, reverse_refund, email]
    policy:
      default: allow
      rules:
        - {name: large refund, tool: refund, when: "args.amount > 100", then: ask}
