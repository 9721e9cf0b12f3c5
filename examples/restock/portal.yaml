people:
  - {username: buyer, email: buyer@example.com, roles: [approver]}
  - {username: shop-floor, email: floor@example.com, roles: [approver]}
agents:
  - name: restock-bot
    owner: buyer
    tools: [email]
    dormancy: {max_count: 3, max_total: 24h}
    policy: {default: allow}
