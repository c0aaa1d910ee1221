import { printableLine } from "../../core/printable.ts";
import { ToolError } from "../../core/result.ts";
import { hooksFor, showResult, UNDO_HEADING } from "../terminal/call_tool.ts";
import { statusOfResult } from "../terminal/exit_status.ts";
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
  operand?: "TOOL" | "[TOOL]" | "[DIR]" | "[ID]" | "[COUNT]";
  switches?: string[];
  /** Gives an exit status if it has reported a failure itself. */
  run(
    session: Session,
    operand: string | undefined,
    switches: Set<string>,
    signal: AbortSignal,
  ): void | Promise<number | void>;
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
  history: {
    summary: "List the changes that tools have made, newest first",
    operand: "[COUNT]",
    switches: ["--json"],
    async run({ host }, count = "20", switches) {
      if (!/^[1-9]\d*$/.test(count)) {
        throw new ToolError(`history takes a whole number above 0, not "${count}".`, "INVALID_INPUT");
      }
      const { showHistory } = await import("../terminal/show_history.ts");
      showHistory(host, { limit: Number(count), json: switches.has("--json") });
    },
  },
  undo: {
    summary: "Undo the latest change, or the one with this ID",
    operand: "[ID]",
    switches: CALL_SWITCHES,
    async run({ host, dialogue, id: session }, id, switches, signal) {
      if (host.workspaces.length > 1) {
        throw new ToolError("undo works in one workspace. Here, write: undo_change workspace=NAME", "INVALID_INPUT");
      }
      const style = { json: switches.has("--json"), dryRun: switches.has("--dry-run"), heading: UNDO_HEADING };
      const caller = { frontend: "repl", session, signal, dryRun: style.dryRun, commanded: true } as const;
      const result = await host.call("undo_change", { id }, { ...caller, ...hooksFor(dialogue, "undo_change") });
      showResult(result, style);
      return statusOfResult(result);
    },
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
      ["TOOL VALUE key=value ...", "read_file notes.md limit=20"],
      ["TOOL JSON", `read_file {"path": "notes.md"}`],
      ["TOOL @FILE", "write_file @arguments.json"],
    ])),
    "  Add --dry-run to see what it would do, or --json for the result object.",
    "  An unquoted $ is the previous result: read_file path=$.matches[0].path. Alone on a line, it is shown.",
    "",
    "Commands (write .list, /list or :list if a tool has the same name):",
    ...indent(table(Object.entries(COMMANDS).map(([name, command]) => [usageOf(name, command), command.summary]))),
    "",
    "Tab completes names and paths. Ctrl-C cancels the running call, or the line.",
  ].join("\n");
}
