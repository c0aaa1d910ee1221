import type { JsonObject } from "../shared/json.ts";
import { digestOf } from "./digest.ts";
import type { Attempt, Entry, Hidden } from "./entry.ts";
import { isSecretName, withoutSecretShapes } from "./secret_shapes.ts";
import { formsOf, formsOfSecrets, REDACTED, SHORTEST_SECRET, withoutAny } from "./secrets.ts";
import { hasNoFields, isSensitive, pathTo, sensitiveValues, withoutQuotes } from "./sensitive.ts";

const LONGEST_TEXT = 2048;
const LONGEST_NAME = 256;
const MOST_ITEMS = 100;
const DEEPEST = 12;
/** About how many characters of the arguments, and of each list, a record keeps. */
const ROOM = 16_384;
const ROOM_PER_VALUE = 16;

/** What the log may keep of an attempt: JSON of a bounded size, without secrets. */
export function redact(attempt: Attempt, hidden: Hidden): Entry {
  const paths = hidden.fields.map((field) => pathTo("", field));
  const sensitive = sensitiveValues(attempt.args, paths);
  const granted = formsOfSecrets(hidden.values);
  const forms = granted.concat(sensitive?.filter(({ length }) => length >= SHORTEST_SECRET).flatMap(formsOf) ?? []);
  const text = (raw: string) => withoutSecretShapes(clip(withoutAny(raw, forms), LONGEST_TEXT));
  const name = (raw: string) => withoutSecretShapes(clip(withoutAny(raw, granted), LONGEST_NAME));
  const message = (raw?: string) =>
    raw && withoutSecretShapes(withoutQuotes(clip(withoutAny(raw, granted), LONGEST_TEXT), sensitive));
  const changed = attempt.changed && firstOf(attempt.changed, text);
  return {
    frontend: attempt.frontend,
    session: attempt.session,
    principal: attempt.principal,
    // The name of an unknown tool or feature is whatever the caller sent.
    tool: name(String(attempt.tool)),
    through: attempt.through?.length ? firstOf(attempt.through, name) : undefined,
    workspace: attempt.workspace && clip(attempt.workspace, LONGEST_TEXT),
    feature: attempt.feature && name(String(attempt.feature)),
    sourceHash: attempt.sourceHash,
    args: paths.length > 0 && hasNoFields(attempt.args) ? REDACTED : summaryOf(attempt.args, paths, text),
    dryRun: attempt.dryRun || undefined,
    decision: attempt.decision,
    reason: message(attempt.reason),
    approvedBy: attempt.approvedBy && text(attempt.approvedBy),
    // Not by shape: a grant such as `secrets: API_KEY` names a secret without holding one.
    grants: attempt.grants && firstOf(attempt.grants, (grant) => clip(withoutAny(grant, forms), LONGEST_TEXT)),
    changed,
    changedCount: changed?.length === attempt.changed?.length ? undefined : attempt.changed?.length,
    changeId: attempt.changeId,
    outcome: attempt.outcome,
    error: message(attempt.error),
    durationMs: attempt.durationMs && Math.round(attempt.durationMs * 100) / 100,
  };
}

/** Cuts between words, since half a token would no longer be recognised as one. */
function clip(text: string, longest: number): string {
  if (text.length <= longest) return text;
  let end = longest;
  while (end > 0 && !/\s/.test(text[end])) end--;
  return `${text.slice(0, end)}… (${text.length} characters)`;
}

function firstOf(items: readonly string[], clean: (item: string) => string): string[] {
  const kept: string[] = [];
  for (let room = ROOM; room > 0 && kept.length < Math.min(items.length, MOST_ITEMS); room -= kept.at(-1)!.length) {
    kept.push(clean(items[kept.length]));
  }
  return kept;
}

function summaryOf(args: unknown, sensitivePaths: readonly string[], text: (raw: string) => string): unknown {
  const ancestors: object[] = [];
  let room = ROOM;

  function visit(value: unknown, path: string): unknown {
    room -= ROOM_PER_VALUE;
    if (typeof value === "string") {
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
      return Array.isArray(value) ? visitList(value, path) : visitFields(value as JsonObject, path);
    } finally {
      ancestors.pop();
    }
  }

  function digest(content: string | Uint8Array): unknown {
    room -= 100;
    return digestOf(content);
  }

  function visitList(items: unknown[], path: string): unknown[] {
    const kept: unknown[] = [];
    for (let i = 0; i < items.length && i < MOST_ITEMS && room > 0; i++) {
      // A command's words, as in ["--password", "…"].
      const before = items[i - 1];
      const isValue = typeof before === "string" && /^--?[\w-]{1,64}$/.test(before) && isSecretName(before);
      kept.push(visit(isValue ? REDACTED : items[i], path));
    }
    return kept.length < items.length ? [...kept, `[${items.length - kept.length} more]`] : kept;
  }

  function visitFields(fields: JsonObject, path: string): JsonObject {
    const keys = Object.keys(fields);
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
      kept.push([shown, visit(hide ? REDACTED : value, next)]);
    }
    if (kept.length < keys.length) kept.push(["…", `[${keys.length - kept.length} more]`]);
    return Object.fromEntries(kept);
  }

  try {
    return visit(args, "") ?? null;
  } catch {
    // A getter or a proxy threw. The attempt is logged all the same.
    return "[unreadable]";
  }
}

function holdsSecret(name: string, value: unknown): boolean {
  if (value === undefined || value === null || typeof value === "boolean") return false;
  return isSecretName(name) && !(typeof value === "number" && /tokens/i.test(name));
}
