import { printableLine } from "../../../core/printable.ts";
import { counted } from "../../../core/wording.ts";
import {
  type AuditRecord,
  auditRecords,
  callerInWords,
  OUTCOMES,
  type Verdict,
  verifyAudit,
} from "../../../host/admin/audit.ts";
import { table } from "../../terminal/layout.ts";
import { columnsOf, print, remark, stdoutPalette } from "../../terminal/output.ts";
import { localTime, renderJson } from "../../terminal/render.ts";
import { defineCommand, UsageError } from "../command.ts";

const DEFAULT_LIMIT = 50;
const FILTERS = ["tool", "outcome", "frontend", "principal", "replica", "through", "since", "limit"] as const;
const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

export const auditCommand = defineCommand({
  summary: "List the calls that were attempted, or verify that their log is whole.",
  usage: "[verify]",
  details: "The list covers every workspace and feature, unless --workspace or --feature is given.\n" +
    "`audit verify` checks the whole log, and exits with 1 if it finds a fault.",
  operands: { least: 0, most: 1 },
  completes: (given) => given.length === 0 ? ["verify"] : [],
  options: {
    tool: { value: "NAME", choices: "tools", help: "Only calls of this tool" },
    outcome: { value: "OUTCOME", help: "Only success, interrupted, running, or an error code such as DENIED" },
    frontend: { value: "NAME", help: "Only calls through this front end, such as mcp" },
    principal: { value: "NAME", help: "Only the calls of this token or person" },
    replica: { value: "NAME", help: "Only calls that the HTTP server of this name served" },
    through: { value: "NAME", choices: "tools", help: "Only calls that this tool or script made" },
    since: { value: "WHEN", help: "Only since 30m, 12h or 7d ago, or a time such as 2026-01-31T09:00" },
    limit: { value: "N|all", help: `How many of the newest to show (default: ${DEFAULT_LIMIT})` },
    json: { help: "Print JSON, with every field" },
  },
  run({ operands: [action], options, hostOptions }) {
    if (action === "verify") {
      const filter = FILTERS.find((name) => options[name]);
      if (filter) throw new UsageError(`audit verify checks the whole log, so it takes no --${filter}.`);
      return showVerdict(verifyAudit(hostOptions.home), options.json);
    }
    if (action !== undefined) throw new UsageError(`There is no "audit ${action}". Write "audit" or "audit verify".`);
    const limit = limitOf(options.limit);
    const found = auditRecords({
      ...hostOptions,
      tool: options.tool,
      frontend: options.frontend,
      principal: options.principal,
      replica: options.replica,
      through: options.through,
      outcome: options.outcome === undefined ? undefined : outcomeOf(options.outcome),
      since: options.since === undefined ? undefined : timeOf(options.since),
      limit: limit + 1,
    });
    const records = found.slice(-limit);
    if (options.json) print(renderJson(records));
    else if (records.length === 0) remark("No recorded call matches.");
    else showRecords(records);
    if (found.length > limit && options.limit === undefined) remark("There are older records. Add --limit all.");
  },
});

function showRecords(records: AuditRecord[]): void {
  const rows = records.map((record) =>
    [
      localTime(record.time),
      callerInWords(record),
      record.tool,
      outcomeInWords(record),
      record.approvedBy ? `${record.decision} (${record.approvedBy})` : record.decision,
      JSON.stringify(record.args),
    ].map((cell) => printableLine(String(cell ?? "-")))
  );
  const titles = ["time", "caller", "tool", "outcome", "decision", "arguments"];
  const [head, ...body] = table([titles, ...rows], columnsOf(Deno.stdout));
  print([stdoutPalette.dim(head), ...body].join("\n"));
}

function outcomeInWords({ outcome, dryRun, job, jobEvent, status, count = 1 }: AuditRecord): string | undefined {
  if (jobEvent === "start") return `${outcome} (started job ${job})`;
  if (job) return `${outcome} (job ${job}${status ? `, status ${status}` : ""})`;
  if (dryRun) return `${outcome} (dry run)`;
  return count > 1 ? `${outcome} (${count} times)` : outcome;
}

function showVerdict(verdict: Verdict, json?: boolean): number {
  const { files, records, faults, torn, retiredThrough } = verdict;
  const whole = faults.length === 0;
  const lines = [
    ...faults.map(({ file, line, problem }) => `${file}${line ? `:${line}` : ""}: ${problem}`),
    ...torn.map((file) => `${file}: It ends in half a line, as a stopped process leaves it. That is no fault.`),
    ...retiredThrough ? [`Retention has dropped files last written up to ${localTime(retiredThrough)}.`] : [],
    whole
      ? `The audit log is whole: ${counted(records, "record")} in ${counted(files, "file")}.`
      : `The audit log is not whole: a fault in ${faults.length} of ${counted(files, "file")}.`,
  ];
  print(json ? renderJson({ whole, ...verdict }) : lines.map(printableLine).join("\n"));
  return whole ? 0 : 1;
}

function limitOf(given = String(DEFAULT_LIMIT)): number {
  if (given === "all") return Infinity;
  if (/^[1-9]\d*$/.test(given)) return Number(given);
  throw new UsageError(`--limit ${given} is not a count. Write a whole number from 1, or "all".`);
}

function outcomeOf(given: string): typeof OUTCOMES[number] {
  const outcome = OUTCOMES.find((one) => one.toLowerCase() === given.toLowerCase());
  if (!outcome) throw new UsageError(`--outcome ${given} is not an outcome. Write one of ${OUTCOMES.join(", ")}.`);
  return outcome;
}

function timeOf(given: string): number {
  const [, count, unit] = /^(\d+)([smhdw])$/.exec(given) ?? [];
  if (unit) return Date.now() - Number(count) * UNIT_MS[unit];
  // A date alone would be read as UTC, while the list shows local time.
  const time = /^\d{4}-\d\d-\d\d/.test(given) ? Date.parse(given.length === 10 ? `${given}T00:00` : given) : NaN;
  if (Number.isNaN(time)) throw new UsageError(`--since ${given} is not a time. Write 30m, 12h, 7d or 2026-01-31.`);
  return time;
}
