people:
  - {username: support-lead, email: support@example.com, roles: [approver]}
  - {username: finance-lead, email: finance@example.com, roles: [approver]}
  - {username: auditor, email: audit@example.com, roles: [auditor]}
  - {username: admin, email: admin@example.com, roles: [administrator]}
agents:
  - name: refund-bot
    owner: support-lead
    backups: [finance-lead]
    tools: [lookup_order, refund, reverse_refund, "email.*"]
    policy:
      default: allow
      rules:
        - {name: large refund, tool: refund, when: "args.amount > 100", then: ask}
        - {name: more than any order, tool: refund, when: "args.amount > 1000", then: deny}
  - name: shipping-bot
    owner: support-lead
    tools: [ship]
    escalation: {after: 1h, expire: 2d}
    policy: {default: allow}
  - name: billing-bot
    owner: support-lead
    backups: [finance-lead]
    tools: [charge, write_off]
    escalation: {after: 4h, expire: 3d}
    policy:
      default: allow
      rules:
        - {name: large write-off, tool: write_off, when: "args.amount > 1000", then: ask,
           approvers: [support-lead, finance-lead], quorum: 2}
  - name: payout-bot
    owner: finance-lead
    backups: [support-lead]
    tools: [release_funds, debit, credit, reverse_debit, reverse_credit, "email.*"]
    delegates_to: [transfer-bot]
    policy: {default: allow}
  - name: transfer-bot
    owner: finance-lead
    requires_parent: true
    tools: [debit, credit, reverse_debit, reverse_credit, "email.*"]
    policy: {default: allow}
  - name: restock-bot
    owner: support-lead
    tools: ["email.*"]
    dormancy: {max_count: 2}
    policy: {default: allow}
  - {name: coding-agent, owner: support-lead, tools: ["*"], policy: {use: coding}}
  - {name: ops-agent, owner: support-lead, tools: ["*"], mode: observe, policy: {use: coding}}
  - name: voucher-bot
    owner: support-lead
    tools: [send_voucher]
    policy:
      rules:
        - {name: vouchers, tool: send_voucher, then: ask}
audit:
  notify: [{email: vault@example.com}]
  checkpoint_every: 15m
  verify_every: 5m
