# A policy for a team. Change the two addresses, the scope and the groups, and run `toolcrib policy check` on it.
version: 1
preset: cautious

# No tool runs without a kernel wall. `TOOLCRIB_WALL=bubblewrap` in the unit and the compose file asks for the strongest.
sandbox: { requireKernelWall: true }

store: { url: "${VALKEY_URL}" }

auth:
  issuer: https://login.example
  audience: https://tools.example/mcp
  # The scope that you have given this server at the provider. Some providers refuse a client that asks for none.
  scopes: [tools]
  features:
    - { claim: groups, value: engineers, feature: edit }
    - { claim: groups, value: support, feature: research }
    # An approver needs a feature too. This one is for a lead who is in neither of the other groups.
    - { claim: groups, value: leads, feature: research }
  approvers: { claim: groups, value: leads }
  # Register this client with the redirect URI https://tools.example/console/. If the provider gives it a secret, add
  # clientSecret: "${CONSOLE_SECRET}".
  console: { clientId: toolcrib-console }

features:
  edit: { preset: edit_mode }
  research: { preset: read_only }

# A server has no desktop.
tools: { open_app_or_url: DENY }

limits:
  callsPerMinute: { http_fetch: 60, web_search: 20 }

tests:
  - { tool: write_file, args: { path: notes.md }, feature: edit, expect: APPROVE }
  - { tool: run_shell, args: { command: make }, feature: edit, expect: ASK_USER }
  - { tool: write_file, args: { path: notes.md }, feature: research, expect: DENY }
  - { tool: open_app_or_url, feature: edit, expect: DENY }
