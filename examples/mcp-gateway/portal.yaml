people:
  - {username: support-lead, email: lead@example.com, roles: [approver]}
agents:
  - name: shop-bot
    owner: support-lead
    tools: [refund]
    policy:
      default: allow
      rules:
        - {name: large refund, tool: refund, when: "args.amount > 100", then: ask}
