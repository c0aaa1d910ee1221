// The variables that a policy gives to tools and commands: `secrets`, and the plain values of `sandbox.shell.env`.
import type { BoundSecret } from "../core/manifest.ts";
import { hostPattern } from "./pattern_format.ts";
import { defineShape, described, flag, list, mismatch, SCALAR_SCHEMA, section, type Shape, table } from "./shape.ts";
import { refuse, type Source } from "./source.ts";

/** A bare name is a plain secret that may be unset, and that reaches only a tool which declares it. */
export type Secret = string | BoundSecret | { env: string; plain: true };

const VARIABLE_NAME = /^[A-Za-z_]\w*$/;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** The variables that a policy cannot set for commands, and why. */
const RESERVED_VARIABLES: [RegExp, string][] = [
  [/^PATH$/, "Commands get the PATH that toolcrib was started with. Change that one."],
  [/^(HOME|TMPDIR|(OLD)?PWD|GIT_CONFIG(_\w+)?|toolcrib_\d+)$/, "The sandbox sets it. Remove it."],
  [
    /^(BASH(_\w+|OPTS|PID)?|SHELLOPTS|IFS|PS4|OPTIND|E?UID|PPID|LD_(PRELOAD|AUDIT)|DYLD_INSERT_LIBRARIES)$/,
    "It would change how the shell itself works. Set it in the command that needs it.",
  ],
];

/** These say where a request goes or where it ends, or are for the proxy alone. */
const RESERVED_HEADERS =
  /^(host|connection|keep-alive|upgrade|te|trailer|expect|content-length|(transfer|accept)-encoding|proxy-.*)$/;

export function variableOf(secret: Secret): string {
  return typeof secret === "string" ? secret : secret.env;
}

export function isBound(secret: Secret): secret is BoundSecret {
  return typeof secret !== "string" && "hosts" in secret;
}

/** The variables that a policy's `secrets` names, for any tool. */
export function secretVariablesIn(secrets: Record<string, Secret[]>): string[] {
  return Object.values(secrets).flat().map(variableOf);
}

/** Values are taken as they were typed, so `1.10` and `no` stay what they are. */
export function shellVariables(): Shape<Record<string, string>> {
  const problem = (name: string) => {
    if (!VARIABLE_NAME.test(name)) return `A variable's name has only letters, digits and "_", and no digit first.`;
    return whyReserved(name);
  };
  const value = defineShape(SCALAR_SCHEMA, (source) => {
    if (source.kind !== "scalar") mismatch(source, "text", ` Write "" for an empty value.`);
    if (source.text.includes("\0")) refuse(source.at, `${source.at.path} cannot hold a NUL. Remove it.`);
    return source.text;
  });
  const variables = table({ identity: (name) => name, pattern: VARIABLE_NAME, problem }, value);
  return defineShape(
    variables.schema,
    (source) => Object.fromEntries(variables(source).map(({ name, value }) => [name, value])),
  );
}

function whyReserved(variable: string): string | undefined {
  return RESERVED_VARIABLES.find(([names]) => names.test(variable))?.[1];
}

/** The error does not quote the text that it found, because the likely mistake is to type the secret itself. */
function nameLike(pattern: RegExp, wanted: string): Shape<string> {
  return defineShape({ type: "string", pattern: pattern.source }, (source) => {
    if (source.kind === "scalar" && pattern.test(source.text)) return source.text;
    refuse(source.at, `${source.at.path} must be ${wanted}, and never its value.`);
  });
}

const variableName = nameLike(VARIABLE_NAME, "a variable's name, such as GITHUB_TOKEN");

const secretFields = section({
  env: described("The variable that holds the secret.", variableName),
  hosts: described("The only hosts that get it. The tool sees a placeholder.", list(hostPattern({ ranges: false }))),
  header: described(
    "The header that carries it, in place of Authorization.",
    nameLike(HEADER_NAME, "a header's name, such as X-Api-Key"),
  ),
  plain: described("Give the value itself, in place of naming hosts.", flag),
});

function secretEntry(source: Source): Secret {
  const { at } = source;
  const { env, hosts, header, plain } = secretFields(source);
  if (env === undefined) refuse(at, `${at.path} needs env, as in { env: GITHUB_TOKEN, hosts: [api.github.com] }.`);
  const reserved = whyReserved(env);
  if (reserved) refuse(at, `${at.path} cannot be ${env}. ${reserved}`);
  if (plain) {
    if (!hosts && !header) return { env, plain };
    refuse(at, `${at.path} is plain, so it cannot be held to hosts or a header. Remove one or the other.`);
  }
  if (!hosts?.length) refuse(at, `${at.path} needs the hosts that get ${env}, or plain: true to hand over its value.`);
  const name = header?.toLowerCase() ?? "authorization";
  if (RESERVED_HEADERS.test(name)) refuse(at, `${at.path} cannot use the header ${header}, which the proxy sets.`);
  return { env, hosts, header: name };
}

/** One tool's entry in `secrets`. */
export function secretList(): Shape<Secret[]> {
  const items = { anyOf: [variableName.schema, { ...secretFields.schema, required: ["env"] }] };
  return defineShape({ type: "array", items }, (source) => {
    const wrong = ({ at }: Source) =>
      refuse(at, `${source.at.path} must be a list of variable names, such as [GITHUB_TOKEN], and never their values.`);
    const read = (item: Source) => {
      if (item.kind === "map") return secretEntry(item);
      return item.kind === "scalar" && VARIABLE_NAME.test(item.text) ? item.text : wrong(item);
    };
    if (source.kind === "empty") return [];
    if (source.kind !== "list") return wrong(source);
    const seen = new Map<string, Secret>();
    return source.items.map((item) => {
      const secret = read(item);
      const name = variableOf(secret);
      // Beside a plain entry, one with hosts would protect nothing. A bare name may be repeated.
      const isRepeated = seen.has(name) && seen.get(name) !== secret;
      if (isRepeated) refuse(item.at, `${source.at.path} has ${name} twice. Merge the two, or remove one.`);
      seen.set(name, secret);
      return secret;
    });
  });
}
