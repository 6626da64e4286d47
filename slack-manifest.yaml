# Paste this into "Create New App" > "From a manifest" at https://api.slack.com/apps.
# docs/reference/slack.md explains each scope, and what to change for HTTP in place of Socket Mode.
# Slack lets no guest use an app with its agent feature. To let guests in, remove the lines marked so.
display_information:
  name: Errand
  description: Looks things up, asks when something is missing, and changes nothing without approval.
features:
  agent_view: # agent feature
    agent_description: Looks things up, asks when something is missing, and changes nothing without approval. # agent feature
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: Errand
    always_online: true
  shortcuts:
    - name: Ask Errand
      type: message
      callback_id: ask_errand
      description: Ask about this message, and get the answer in a DM
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - assistant:write # agent feature
      - channels:history
      - channels:read
      - chat:write
      - commands
      - files:read
      - files:write
      - groups:history
      - groups:read
      - im:history
      - im:write
      - mpim:history
      - mpim:read
      - usergroups:read
      - users:read
settings:
  event_subscriptions:
    bot_events:
      - agent_session_stopped # agent feature
      - app_home_opened
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
