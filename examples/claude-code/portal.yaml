people:
  - {username: tech-lead, email: tech-lead@example.com, roles: [approver], groups: [leads]}
  - {username: developer, email: developer@example.com, groups: [developers]}
agents:
  - name: claude-code
    owner: tech-lead
    backups: ["group:leads"]
    used_by: ["group:developers"]
    tools: ["*"]
    policy:
      use: coding
      rules:
        - {name: pushing, command: git push, then: ask, confirm: true, message: This publishes commits.}
