# yaml-language-server: $schema=policy.schema.json
# An everyday policy: reads, web searches and GET requests run, and all else asks.
# Use it with --policy, or copy it to toolcrib.yaml.
version: 1
preset: cautious

tools:
  web_search: APPROVE

# An unasked GET is a way out for whatever the model has read: a page or a file can tell it to fetch
# https://some.host/?q=YOUR-NOTES, and headers carry data just as well. A search query leaks the same way, but only to
# the search service. If the workspace holds anything private, remove this rule, or narrow it with network.allowOnly.
rules:
  - { tool: http_fetch, when: { method: [GET, HEAD] }, permission: APPROVE, reason: Fetching a page changes nothing }

# network:
#   allowOnly: ["*.wikipedia.org", "docs.deno.com", "html.duckduckgo.com"]

# Files that no tool may read, beside .obsidian and the usual secrets: .env files, keys and logins.
# protect: ["private/**"]

tests:
  - { tool: read_file, args: { path: a.md }, expect: APPROVE }
  - { tool: search_files, expect: APPROVE }
  - { tool: web_search, expect: APPROVE }
  - { tool: http_fetch, args: { url: "https://example.com/" }, expect: APPROVE }
  - { tool: http_fetch, args: { url: "https://example.com/", method: POST }, expect: ASK_USER }
  - { tool: write_file, args: { path: a.md }, expect: ASK_USER }
  - { tool: run_shell, args: { command: ls }, expect: ASK_USER }
