#!/usr/bin/env -S deno run -A
import project from "./deno.json" with { type: "json" };
import { followLauncher } from "./runtime/frontends/cli/launcher_watch.ts";
import { main } from "./runtime/frontends/cli/main.ts";

// The first command is the default. Each is loaded only when it runs, or for `--help`.
const commands = {
  repl: () => import("./runtime/frontends/cli/commands/repl.ts"),
  list: () => import("./runtime/frontends/cli/commands/list.ts"),
  describe: () => import("./runtime/frontends/cli/commands/describe.ts"),
  call: () => import("./runtime/frontends/cli/commands/call.ts"),
  mcp: () => import("./runtime/frontends/cli/commands/mcp.ts"),
  run: () => import("./runtime/frontends/cli/commands/run.ts"),
  chat: () => import("./runtime/frontends/cli/commands/chat.ts"),
  plugin: () => import("./runtime/frontends/cli/commands/plugin.ts"),
  enable: async () => (await import("./runtime/frontends/cli/commands/manage.ts")).manageCommand("enable"),
  disable: async () => (await import("./runtime/frontends/cli/commands/manage.ts")).manageCommand("disable"),
  remove: async () => (await import("./runtime/frontends/cli/commands/manage.ts")).manageCommand("remove"),
  history: () => import("./runtime/frontends/cli/commands/history.ts"),
  undo: () => import("./runtime/frontends/cli/commands/undo.ts"),
  policy: () => import("./runtime/frontends/cli/commands/policy.ts"),
  approve: () => import("./runtime/frontends/cli/commands/approve.ts"),
  approvals: () => import("./runtime/frontends/cli/commands/approvals.ts"),
  audit: () => import("./runtime/frontends/cli/commands/audit.ts"),
  init: () => import("./runtime/frontends/cli/commands/init.ts"),
  new: () => import("./runtime/frontends/cli/commands/new.ts"),
  test: () => import("./runtime/frontends/cli/commands/test.ts"),
  lint: () => import("./runtime/frontends/cli/commands/lint.ts"),
  types: () => import("./runtime/frontends/cli/commands/types.ts"),
  trust: () => import("./runtime/frontends/cli/commands/trust.ts"),
  doctor: () => import("./runtime/frontends/cli/commands/doctor.ts"),
  completions: () => import("./runtime/frontends/cli/commands/completions.ts"),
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
