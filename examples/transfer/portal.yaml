people:
  - {username: finance-lead, email: finance@example.com, roles: [approver]}
agents:
  - name: payroll-bot
    owner: finance-lead
    tools: [debit, credit]
    delegates_to: [teller-bot]
    policy: {default: allow}
  - name: teller-bot
    owner: finance-lead
    requires_parent: true
    tools: [debit, credit]
    policy:
      default: allow
      rules:
        - {name: large transfer, tool: debit, when: "args.amount > 1000", then: ask}
