people:
  - {username: tech-lead, email: tech-lead@example.com, roles: [approver]}
  - {username: developer, email: developer@example.com, roles: [approver]}
agents:
  - name: claude-code
    owner: tech-lead
    backups: [developer]
    tools: ["*"]
    policy:
      default: allow
      rules:
        - {name: deploy, tool: Bash, when: "args.command.contains('deploy')", then: ask}
        - {name: force push, tool: Bash, when: "args.command.matches('push.*(--force|-f)')", then: deny}
