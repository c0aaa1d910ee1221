import { printableLine } from "../../../core/printable.ts";
import type { LoginReport } from "../../../host/admin/logins.ts";
import { table } from "../../terminal/layout.ts";
import { print, remark } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render.ts";
import { loginInWords } from "../../terminal/show_logins.ts";
import { defineCommand, type OperandKind, UsageError } from "../command.ts";

const completes = (given: string[]): OperandKind => given.length === 0 ? "servers" : [];

export const loginCommand = defineCommand({
  summary: "Log in to a mounted server with OAuth, or list the servers and their logins.",
  usage: "[SERVER]",
  details:
    `It prints an address for your browser, and waits. Over ssh, paste back the address at which the browser ends.
A toolcrib that is running takes up the new login by itself.`,
  operands: { least: 0, most: 1 },
  completes,
  options: {
    "no-browser": { help: "Print the address, and open nothing" },
    json: { help: "Print the list as JSON" },
  },
  async run({ operands: [name], options, openHost }) {
    if (name !== undefined && options.json) {
      throw new UsageError("--json is for the list. Leave out the server's name.");
    }
    await using host = await openHost();
    const logins = await host.logins();
    if (name === undefined) return options.json ? print(renderJson(logins.list())) : printList(logins.list());
    const { logIn } = await import("../../terminal/browser_login.ts");
    await logIn(logins, name, Deno.stderr.isTerminal() && !options["no-browser"]);
    remark(`Logged in to ${name}.`);
  },
});

export const logoutCommand = defineCommand({
  summary: "Delete the login to a mounted server, and revoke its tokens.",
  usage: "SERVER",
  operands: { least: 1, most: 1 },
  completes,
  options: { all: { help: "Also the logins of that name that other policies, or earlier entries, have made" } },
  async run({ operands: [name], options, openHost }) {
    await using host = await openHost();
    const logins = await host.logins();
    for (const line of await logins.end(name, options.all ?? false)) remark(printableLine(line));
  },
});

function printList(reports: LoginReport[]): void {
  if (reports.length === 0) return remark("The policy mounts no server by its URL, so there is none to log in to.");
  const rows = reports.map((report) => [report.server, report.url, loginInWords(report)].map(printableLine));
  print(table(rows).join("\n"));
}
