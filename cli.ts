#!/usr/bin/env -S deno run -q -A
import "./runtime/frontends/terminal/require_deno.ts";
import project from "./deno.json" with { type: "json" };
import { followLauncher } from "./runtime/frontends/cli/main.ts";
import { main } from "./runtime/frontends/cli/main.ts";

// The first command is the default. Each is loaded only when it runs, or for `--help`.
const commands = {
  repl: async () => (await import("./runtime/frontends/cli/commands/interactive.ts")).replCommand,
  list: async () => (await import("./runtime/frontends/cli/commands/tools.ts")).listCommand,
  describe: async () => (await import("./runtime/frontends/cli/commands/tools.ts")).describeCommand,
  call: async () => (await import("./runtime/frontends/cli/commands/call.ts")).callCommand,
  mcp: async () => (await import("./runtime/frontends/cli/commands/mcp.ts")).mcpCommand,
  run: async () => (await import("./runtime/frontends/cli/commands/call.ts")).runCommand,
  chat: async () => (await import("./runtime/frontends/cli/commands/interactive.ts")).chatCommand,
  plugin: async () => (await import("./runtime/frontends/cli/commands/plugin.ts")).pluginCommand,
  add: async () => (await import("./runtime/frontends/cli/commands/sharing.ts")).addCommand,
  update: async () => (await import("./runtime/frontends/cli/commands/sharing.ts")).updateCommand,
  enable: async () => (await import("./runtime/frontends/cli/commands/tools.ts")).manageCommand("enable"),
  disable: async () => (await import("./runtime/frontends/cli/commands/tools.ts")).manageCommand("disable"),
  remove: async () => (await import("./runtime/frontends/cli/commands/tools.ts")).removeCommand,
  history: async () => (await import("./runtime/frontends/cli/commands/history.ts")).historyCommand,
  undo: async () => (await import("./runtime/frontends/cli/commands/history.ts")).undoCommand,
  policy: async () => (await import("./runtime/frontends/cli/commands/policy.ts")).policyCommand,
  approve: async () => (await import("./runtime/frontends/cli/commands/approve.ts")).approveCommand,
  ui: async () => (await import("./runtime/frontends/cli/commands/ui.ts")).uiCommand,
  approvals: async () => (await import("./runtime/frontends/cli/commands/approve.ts")).approvalsCommand,
  audit: async () => (await import("./runtime/frontends/cli/commands/audit.ts")).auditCommand,
  init: async () => (await import("./runtime/frontends/cli/commands/init.ts")).initCommand,
  new: async () => (await import("./runtime/frontends/cli/commands/authoring.ts")).newCommand,
  test: async () => (await import("./runtime/frontends/cli/commands/authoring.ts")).testCommand,
  lint: async () => (await import("./runtime/frontends/cli/commands/authoring.ts")).lintCommand,
  types: async () => (await import("./runtime/frontends/cli/commands/authoring.ts")).typesCommand,
  trust: async () => (await import("./runtime/frontends/cli/commands/trust.ts")).trustCommand,
  import: async () => (await import("./runtime/frontends/cli/commands/import.ts")).importCommand,
  servers: async () => (await import("./runtime/frontends/cli/commands/servers.ts")).serversCommand,
  login: async () => (await import("./runtime/frontends/cli/commands/login.ts")).loginCommand,
  logout: async () => (await import("./runtime/frontends/cli/commands/login.ts")).logoutCommand,
  doctor: async () => (await import("./runtime/frontends/cli/commands/doctor.ts")).doctorCommand,
  completions: async () => (await import("./runtime/frontends/cli/commands/completions.ts")).completionsCommand,
};

if (Deno.build.standalone) {
  console.error(
    'toolcrib: A plain "deno compile" leaves out the Deno that sandboxes tools. Run "deno task compile" instead.',
  );
  Deno.exit(2);
}

followLauncher();

// Exit outright: a read of stdin that is no longer wanted would keep the process alive.
Deno.exit(await main(Deno.args, { commands, version: project.version, root: import.meta.dirname }));
