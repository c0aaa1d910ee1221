import type { JsonObject } from "../core/json.ts";
import { nativeSha256, sha256 } from "../core/sha256.ts";
import { secretsInCommand } from "./command_secrets.ts";
import type { Attempt, Entry, Hidden } from "./entry.ts";
import { isSecretName, secretsInText } from "./secret_shapes.ts";
import {
  encodingsOf,
  encodingsOfSecrets,
  hasNoFields,
  isSensitive,
  occurrencesOf,
  pathTo,
  REDACTED,
  sensitiveValues,
  SHORTEST_SECRET,
  withoutCovered,
  withoutSensitive,
} from "./secrets.ts";

const LONGEST_TEXT = 2048;
/** Linux passes no longer argument to a program, so every command that a shell can be given is kept whole. */
const LONGEST_COMMAND = 131_072;
const PAST_THE_CUT = 1024;
const LONGEST_NAME = 256;
const MOST_ITEMS = 100;
const DEEPEST = 12;
/** About how many characters of the arguments, and of each list, a record keeps. */
const ROOM = 16_384;
const ROOM_PER_VALUE = 16;
const COMMAND_FIELD = /^(?:commands?|cmd|script|code)$/i;

/** Marks the characters of a text that look secret with a 1. */
type Finder = (text: string) => Uint8Array;

interface Cleaners {
  text(raw: string): string;
  command(raw: string): string;
}

/** What the log may keep of an attempt: JSON of a bounded size, without secrets. */
export function redact(attempt: Attempt, hidden: Hidden): Entry {
  const paths = hidden.fields.map((field) => pathTo("", field));
  const sensitive = sensitiveValues(attempt.args, paths);
  const granted = encodingsOfSecrets(hidden.values);
  const forms = granted.concat(sensitive?.filter(({ length }) => length >= SHORTEST_SECRET).flatMap(encodingsOf) ?? []);
  const text = (raw: string) => cleaned(raw, LONGEST_TEXT, forms, secretsInText);
  const command = (raw: string) => cleaned(raw, LONGEST_COMMAND, forms, secretsInCommand);
  const name = (raw: string) => cleaned(raw, LONGEST_NAME, []);
  const inMessage = secretFinderExcept([attempt.feature, attempt.principal]);
  const message = (raw?: string) => raw && withoutSensitive(cleaned(raw, LONGEST_TEXT, granted, inMessage), sensitive);
  const changed = attempt.changed && firstOf(attempt.changed, text);
  const isKnownTool = attempt.sourceHash !== undefined;
  return {
    frontend: attempt.frontend,
    client: attempt.client && name(attempt.client),
    session: attempt.session,
    principal: attempt.principal,
    person: attempt.person && name(attempt.person),
    // The name of an unknown tool is whatever the caller sent.
    tool: isKnownTool ? name(attempt.tool) : cleaned(String(attempt.tool), LONGEST_NAME, granted, secretsInText),
    through: attempt.through?.length ? firstOf(attempt.through, name) : undefined,
    workspace: attempt.workspace && cleaned(attempt.workspace, LONGEST_TEXT, []),
    feature: attempt.feature && name(String(attempt.feature)),
    sourceHash: attempt.sourceHash,
    args: paths.length > 0 && hasNoFields(attempt.args)
      ? REDACTED
      : summaryOf(attempt.args, paths, { text, command }, hidden.startsPrograms ?? false),
    dryRun: attempt.dryRun || undefined,
    decision: attempt.decision,
    reason: message(attempt.reason),
    approvedBy: attempt.approvedBy && text(attempt.approvedBy),
    approver: attempt.approver,
    // Only known values are removed here: a grant such as `secrets: API_KEY` names a secret without holding one.
    grants: attempt.grants && firstOf(attempt.grants, (grant) => cleaned(grant, LONGEST_TEXT, forms)),
    changed,
    changedCount: changed?.length === attempt.changed?.length ? undefined : attempt.changed?.length,
    changeId: attempt.changeId,
    job: attempt.job,
    jobEvent: attempt.jobEvent,
    status: attempt.status,
    outcome: attempt.outcome,
    error: message(attempt.error),
    durationMs: attempt.durationMs && Math.round(attempt.durationMs * 100) / 100,
    count: attempt.count,
  };
}

/** At most `longest` characters of `raw`, without the `forms` and without what `find` marks. */
function cleaned(raw: string, longest: number, forms: readonly string[], find?: Finder): string {
  if (forms.length === 0 && raw.length <= longest && (!find || isKnownHarmless(raw, find))) return raw;
  // The search goes past the cut, since half a secret would no longer be recognised as one.
  const searched = raw.slice(0, longest + PAST_THE_CUT);
  const reach = forms.reduce((most, { length }) => Math.max(most, length), 0);
  const known = occurrencesOf(forms, raw.slice(0, longest + reach));
  let covered = find?.(searched);
  if (known) covered = covered?.map((mark, at) => mark | known[at]) ?? known;
  const kept = raw.slice(0, longest);
  const shown = covered ? withoutCovered(kept, covered.subarray(0, kept.length)) : kept;
  if (raw.length <= longest) return shown;
  return `${shown.toWellFormed()}… (${raw.length - longest} of ${raw.length} characters cut)`;
}

/** Short texts in which `secretsInText` has found nothing. The same names and reasons are in nearly every record. */
const harmless = new Set<string>();
const MOST_HARMLESS = 1_000;

function isKnownHarmless(text: string, find: Finder): boolean {
  if (find !== secretsInText || text.length > LONGEST_NAME) return false;
  if (harmless.has(text)) return true;
  if (secretsInText(text).includes(1)) return false;
  if (harmless.size >= MOST_HARMLESS) harmless.clear();
  harmless.add(text);
  return true;
}

/** Finds secrets, but not within `names`. A message may name the feature `token:ci`, which looks like a secret. */
function secretFinderExcept(names: (string | undefined)[]): Finder {
  const lookAlikes = names.filter((name) => typeof name === "string").filter((name) => /[:=]/.test(name));
  if (lookAlikes.length === 0) return secretsInText;
  return (text) => secretsInText(lookAlikes.reduce((all, name) => all.replaceAll(name, "x".repeat(name.length)), text));
}

function firstOf(items: readonly string[], clean: (item: string) => string): string[] {
  const kept: string[] = [];
  for (let room = ROOM; room > 0 && kept.length < Math.min(items.length, MOST_ITEMS); room -= kept.at(-1)!.length) {
    kept.push(clean(items[kept.length]));
  }
  return kept;
}

function summaryOf(
  args: unknown,
  sensitivePaths: readonly string[],
  clean: Cleaners,
  startsPrograms: boolean,
): unknown {
  const { text, command } = clean;
  const ancestors: object[] = [];
  let room = ROOM;
  let commandRoom = LONGEST_COMMAND;

  function visit(value: unknown, path: string, isCommand: boolean): unknown {
    room -= ROOM_PER_VALUE;
    if (typeof value === "string") {
      if (isCommand && commandRoom > 0) {
        commandRoom -= value.length;
        return command(value);
      }
      if (value.length > LONGEST_TEXT) return digest(value);
      room -= value.length;
      return text(value);
    }
    if (typeof value === "number") {
      const written = text(String(value));
      return Number.isFinite(value) && written !== REDACTED ? value : written;
    }
    if (value === undefined || value === null || typeof value === "boolean") return value;
    if (typeof value !== "object") return `[${typeof value}]`;
    if (ArrayBuffer.isView(value)) return digest(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
    if (ancestors.includes(value)) return "[cycle]";
    if (ancestors.length === DEEPEST) return "[too deep]";
    ancestors.push(value);
    try {
      return Array.isArray(value) ? visitList(value, path, isCommand) : visitFields(value as JsonObject, path);
    } finally {
      ancestors.pop();
    }
  }

  function digest(content: string | Uint8Array): unknown {
    room -= 100;
    return digestOf(content);
  }

  function visitList(items: unknown[], path: string, isCommand: boolean): unknown[] {
    const kept: unknown[] = [];
    for (let i = 0; i < items.length && i < MOST_ITEMS && room > 0; i++) {
      // A command's words, as in ["--password", "…"].
      const before = items[i - 1];
      const isValue = typeof before === "string" && /^--?[\w-]{1,64}$/.test(before) && isSecretName(before);
      kept.push(visit(isValue ? REDACTED : items[i], path, isCommand));
    }
    return kept.length < items.length ? [...kept, `[${items.length - kept.length} more]`] : kept;
  }

  function visitFields(fields: JsonObject, path: string): JsonObject {
    const keys = commandsFirst(Object.keys(fields));
    const kept: [string, unknown][] = [];
    // A header or variable, as in { name: "Authorization", value: "…" }.
    const label = "value" in fields ? fields.name ?? fields.key : undefined;
    for (const key of keys) {
      if (kept.length === MOST_ITEMS || room <= 0) break;
      const next = sensitivePaths.length > 0 ? pathTo(path, key) : path;
      const value = fields[key];
      const hide = isSensitive(next, sensitivePaths) || holdsSecret(key, value) ||
        (key === "value" && typeof label === "string" && holdsSecret(label, value));
      const shown = text(key);
      room -= shown.length;
      kept.push([shown, visit(hide ? REDACTED : value, next, startsPrograms || COMMAND_FIELD.test(key))]);
    }
    if (kept.length < keys.length) kept.push(["…", `[${keys.length - kept.length} more]`]);
    return Object.fromEntries(kept);
  }

  try {
    return visit(args, "", startsPrograms) ?? null;
  } catch {
    // A getter or a proxy threw. The attempt is logged all the same.
    return "[unreadable]";
  }
}

/** Commands go first, so that other arguments cannot use up the record's size limit and push them out. */
function commandsFirst(keys: string[]): string[] {
  return [...keys.filter((key) => COMMAND_FIELD.test(key)), ...keys.filter((key) => !COMMAND_FIELD.test(key))];
}

function holdsSecret(name: string, value: unknown): boolean {
  if (value === undefined || value === null || typeof value === "boolean") return false;
  return isSecretName(name) && !(typeof value === "number" && /tokens/i.test(name));
}

/** From about this size, native hashing saves more time than loading node:crypto costs. */
const NATIVE_FROM = 2 * 2 ** 20;

/** What the log keeps of content that is too large for it. */
function digestOf(content: string | Uint8Array): { bytes: number; sha256: string } {
  const data = typeof content === "string" ? new TextEncoder().encode(content) : content;
  const hex = data.length < NATIVE_FROM ? sha256(data) : nativeSha256().update(data).digest("hex");
  return { bytes: data.length, sha256: hex };
}
