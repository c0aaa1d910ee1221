import { printableLine } from "../../core/printable.ts";
import { indent, table } from "../terminal/layout.ts";
import { print } from "../terminal/output.ts";
import { showTool, showToolList } from "../terminal/show_tools.ts";
import { userPath } from "../terminal/user_path.ts";
import type { Session } from "./session.ts";

/** A prefix that marks a word as a command, even if a tool has the same name. */
export const COMMAND_MARK = /^[./:]/;

/** The switches of a line that calls a tool. */
export const CALL_SWITCHES = ["--json", "--dry-run"];

export interface ReplCommand {
  summary: string;
  /** Its one operand, in brackets if it is optional. */
  operand?: "TOOL" | "[TOOL]" | "[DIR]";
  switches?: string[];
  run(session: Session, operand: string | undefined, switches: Set<string>): void | Promise<void>;
}

const exit: ReplCommand = {
  summary: "Leave; so does Ctrl-D",
  run(session) {
    session.ended = true;
  },
};

export const COMMANDS: Record<string, ReplCommand> = {
  list: {
    summary: "List the tools",
    switches: ["--json"],
    run: ({ host }, _, switches) => showToolList(host, { json: switches.has("--json") }),
  },
  describe: {
    summary: "Show a tool's arguments, permission and sandbox",
    operand: "TOOL",
    switches: ["--json"],
    run: ({ host }, tool, switches) => showTool(host, tool!, { json: switches.has("--json") }),
  },
  workspace: {
    summary: "Show the workspace, or switch to another",
    operand: "[DIR]",
    async run(session, folder) {
      if (folder !== undefined) await session.switchWorkspace(userPath(folder));
      const { workspaces } = session.host;
      const rows = workspaces.map(({ name, path }) => (workspaces.length > 1 ? [name, path] : [path]));
      print(table(rows.map((row) => row.map(printableLine))).join("\n"));
    },
  },
  help: {
    summary: "Show this, or describe a tool",
    operand: "[TOOL]",
    run: ({ host }, tool) => tool === undefined ? print(helpText()) : showTool(host, tool),
  },
  exit,
  quit: { ...exit, summary: "The same as exit" },
};

export function usageOf(name: string, { operand, switches = [] }: ReplCommand): string {
  return [name, operand, ...switches.map((word) => `[${word}]`)].filter(Boolean).join(" ");
}

function helpText(): string {
  return [
    "Call a tool:",
    ...indent(table([
      ["TOOL key=value ...", `read_file path="my notes.md" limit=20`],
      ["TOOL JSON", `read_file {"path": "notes.md"}`],
      ["TOOL @FILE", "write_file @arguments.json"],
    ])),
    "  Add --dry-run to see what it would do, or --json for the result object.",
    "  An unquoted $ is the previous result: read_file path=$.matches[0].path. Alone on a line, it is shown.",
    "",
    "Commands (write .list, /list or :list if a tool has the same name):",
    ...indent(table(Object.entries(COMMANDS).map(([name, command]) => [usageOf(name, command), command.summary]))),
    "",
    "Tab completes. Ctrl-C cancels the running call, or the line.",
  ].join("\n");
}
