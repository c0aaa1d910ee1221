import { secretsInCommand } from "../audit/command_secrets.ts";
import { isSecretName, withoutSecretShapes } from "../audit/secret_shapes.ts";
import {
  encodingsOf,
  encodingsOfSecrets,
  isSensitive,
  pathTo,
  REDACTED,
  sensitiveValues,
  SHORTEST_SECRET,
  withoutAny,
  withoutCovered,
} from "../audit/secrets.ts";
import { type Call, secretsOf } from "../calls/call.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { secretVariablesIn } from "../policy/secret_format.ts";
import type { RequestFacts } from "./prompt.ts";

const SENSITIVE = "[sensitive]";
/** Each line of a sensitive value is searched for in the whole diff. With more than this, the diff is left out. */
const MOST_SENSITIVE_LINES = 500;
/** Linux passes no longer argument to a program. Parsing takes much memory, so a longer one is searched as text. */
const LONGEST_PARSED_COMMAND = 128 * 1024;
const COMMAND_FIELD = /\.(?:commands?|cmd|script|code)$/;
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?:\r?\n[-+ ]?[ \t]*[A-Za-z\d+/=]{1,80}(?=\r?\n|$))+/g;
const WARNING =
  `Secrets are not stored, so ${REDACTED} or ${SENSITIVE} stands in for them. The call has the real text.`;

/** Takes the secrets out of what is stored of one call, and leaves the rest for the person to judge. */
export class Redactor {
  readonly #call: Call;
  readonly #sensitivePaths: string[];
  /** The sensitive values and their lines; `undefined` if they are too many to search for. */
  readonly #sensitive?: string[];
  readonly #secrets: string[];
  readonly #forms: string[];
  /** Finds the sensitive values that are so short that they count only as whole words. */
  readonly #shortValues?: RegExp;
  #args?: JsonObject;

  constructor(call: Call) {
    this.#call = call;
    this.#sensitivePaths = call.tool.manifest.sensitive.map((field) => pathTo("", field));
    this.#sensitive = withTheirLines(sensitiveValues(call.args, this.#sensitivePaths));
    const variables = secretVariablesIn(call.context.policy.secrets);
    const granted = [...secretsOf(call), ...variables.flatMap((name) => Deno.env.get(name) || [])];
    const long = this.#sensitive?.filter(({ length }) => length >= SHORTEST_SECRET) ?? [];
    const short = this.#sensitive?.filter(({ length }) => length < SHORTEST_SECRET) ?? [];
    this.#secrets = [...granted, ...long].filter(({ length }) => length >= SHORTEST_SECRET);
    this.#forms = [...encodingsOfSecrets(granted), ...long.flatMap(encodingsOf)];
    const words = short.map((value) => RegExp.escape(value)).join("|");
    this.#shortValues = words ? new RegExp(`(?<![A-Za-z\\d])(?:${words})(?![A-Za-z\\d])`, "g") : undefined;
  }

  get args(): JsonObject {
    return this.#args ??= this.#value(this.#call.args, "") as JsonObject;
  }

  /** A diff, or one line of its summary. */
  diff(text: string): string {
    if (this.#sensitive || text === "") return this.#text(text);
    return "[not stored: it may hold the sensitive values, which are too long to search for]";
  }

  /** `diff` has been through the method of that name. */
  facts(facts: RequestFacts, diff: string | undefined): RequestFacts {
    const reason = this.#withoutKnown(facts.reason);
    const warnings = facts.warnings.map((warning) => this.#withoutKnown(warning));
    const shown = JSON.stringify([this.args, diff]);
    if (shown.includes(REDACTED) || shown.includes(SENSITIVE)) warnings.push(WARNING);
    return { ...facts, args: this.args, reason: withoutSecretShapes(reason), warnings, diff };
  }

  /** Whether a folder or host that comes from the arguments holds a secret, or is known only from one. */
  isSecret(place: string): boolean {
    // Hosts are compared in lower case.
    const lower = place.toLowerCase();
    if (this.#text(place) !== place || this.#secrets.some((one) => lower.includes(one.toLowerCase()))) return true;
    const isInSensitive = this.#sensitive?.some((value) => value.toLowerCase().includes(lower)) ?? true;
    return isInSensitive && !JSON.stringify(this.args).toLowerCase().includes(lower);
  }

  #value(value: unknown, path: string): unknown {
    if (typeof value === "string") return this.#isCommand(path) ? this.#command(value) : this.#text(value);
    if (typeof value === "number") return this.#forms.includes(String(value)) ? REDACTED : value;
    if (Array.isArray(value)) {
      return value.map((item, i) => isSecretOption(value[i - 1]) ? this.#named(item, path) : this.#value(item, path));
    }
    if (!isObject(value)) return value;
    const label = value.name ?? value.key;
    const fields = Object.entries(value).map(([key, field], i) => {
      const inner = pathTo(path, key);
      const name = this.#text(key);
      // The number keeps two redacted names apart, so that neither field is lost.
      const shownName = name === key ? key : `${name} (${i + 1})`;
      if (isSensitive(inner, this.#sensitivePaths)) return [shownName, SENSITIVE];
      const isNamed = isSecretName(key) || (key === "value" && typeof label === "string" && isSecretName(label));
      return [shownName, isNamed ? this.#named(field, inner) : this.#value(field, inner)];
    });
    return Object.fromEntries(fields);
  }

  /** A value under a name such as `password`. */
  #named(value: unknown, path: string): unknown {
    return typeof value === "string" || typeof value === "number" ? REDACTED : this.#value(value, path);
  }

  /** A tool that starts programs may hand any of its arguments to a shell. */
  #isCommand(path: string): boolean {
    return this.#call.spec.grants.run.length > 0 || COMMAND_FIELD.test(path);
  }

  /** Hides values alone, and never what the command would run. */
  #command(command: string): string {
    if (command.length > LONGEST_PARSED_COMMAND) return this.#text(command);
    const known = this.#withoutKnown(command);
    return withoutCovered(known, secretsInCommand(known));
  }

  /** Shapes are sought line by line, so that one open quote cannot hide the rest of a file. */
  #text(text: string): string {
    const known = this.#withoutKnown(text).replace(PRIVATE_KEY, REDACTED);
    return known.split("\n").map(withoutSecretShapes).join("\n");
  }

  #withoutKnown(text: string): string {
    const cleaned = withoutAny(text, this.#forms);
    return this.#shortValues ? cleaned.replace(this.#shortValues, REDACTED) : cleaned;
  }
}

/** A diff puts a sign before each line, so a value of several lines is never found there in one piece. */
function withTheirLines(values: string[] | undefined): string[] | undefined {
  const lines = values?.flatMap((value) => value.split(/[\r\n]+/)).map((line) => line.trim()) ?? [];
  const all = new Set([...values ?? [], ...lines.filter((line) => /[\p{L}\d]/u.test(line))]);
  return values && all.size <= MOST_SENSITIVE_LINES ? [...all] : undefined;
}

/** As in the words `["--password", "…"]`. */
function isSecretOption(word: unknown): boolean {
  return typeof word === "string" && /^--?[\w-]{1,64}$/.test(word) && isSecretName(word);
}
