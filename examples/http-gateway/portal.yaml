people:
  - {username: support-lead, email: lead@example.com, roles: [approver]}
agents:
  - name: stripe-bot
    owner: support-lead
    tools: [refund, list_refunds, stripe.read, stripe.write]
    policy:
      default: allow
      rules:
        - {name: large refund, tool: refund, when: "!has(args.amount) || args.amount > 10000", then: ask}
