display_information:
  name: agentpause
  description: Decide what your AI agents ask to do, and pause them
features:
  bot_user:
    display_name: agentpause
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  slash_commands:
    - command: /agentpause
      description: Pause an agent, or link your account
      usage_hint: pause AGENT [REASON]
      should_escape: false
oauth_config:
  scopes:
    bot: [chat:write, commands]
settings:
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  token_rotation_enabled: false
