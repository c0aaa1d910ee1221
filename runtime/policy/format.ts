import { fold } from "../core/glob.ts";
import { hostPattern, workspaceGlob } from "./pattern_format.ts";
import { PRESET_NAMES } from "./policy.ts";
import { servers, tokens } from "./remote_format.ts";
import { permission, rules, tests } from "./rule_format.ts";
import {
  flag,
  jsonObject,
  list,
  located,
  mismatch,
  type Named,
  oneOf,
  section,
  type Shape,
  table,
  text,
  wholeNumber,
} from "./shape.ts";
import { refuse, type Source, spelling } from "./source.ts";

const VERSION = 1;

/** A timer set for longer than this fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const version: Shape<number> = (source) => {
  const number = source.kind === "scalar" ? Number(source.text) : NaN;
  if (number > VERSION) {
    refuse(source.at, `The policy is version ${number}, and this toolcrib reads version ${VERSION}. Upgrade toolcrib.`);
  }
  return number === VERSION ? VERSION : mismatch(source, String(VERSION));
};

const preset = located(oneOf([...PRESET_NAMES, "custom"]));

const classifications = section({
  READ: located(permission),
  WRITE: located(permission),
  DESTRUCTIVE: located(permission),
  EXTERNAL: located(permission),
});

/** Unlike other refusals, this one does not quote what it found: the likely slip is to type the secret itself. */
const variables: Shape<string[]> = (source) => {
  const wrong = ({ at }: Source) =>
    refuse(at, `${source.at.path} must be a list of variable names, such as [GITHUB_TOKEN], and never their values.`);
  if (source.kind === "map" || source.kind === "scalar") wrong(source);
  return list((item) => item.kind === "scalar" && /^[A-Za-z_]\w*$/.test(item.text) ? item.text : wrong(item))(source);
};

const publicHosts = list(hostPattern({ ranges: false }));

/** Elsewhere an empty list and no list mean the same. Here they are opposites. */
const allowOnly: Shape<string[]> = (source) =>
  source.kind === "empty"
    ? mismatch(source, "a list", " Write [] to allow no public host, or remove the key to allow all.")
    : publicHosts(source);

function perTool<T>(shape: Shape<T>): Shape<Named<T>[]> {
  return table({ identity: (name) => name.toLowerCase(), problem: toolNameProblem }, shape);
}

function toolNameProblem(name: string): string | undefined {
  if (/^[\w-]+$/.test(name)) return undefined;
  if (/^[\w-]+:\S/.test(name)) return "Put a space after the colon.";
  return `Name one tool, in letters, digits, "_" and "-"; patterns and lists do not work here.`;
}

const feature = section({ preset, classifications, overrides: perTool(permission) });

const policyFile = section({
  version,
  preset,
  classifications,
  tools: perTool(permission),
  features: table({ identity: fold, problem: (name) => name.trim() ? undefined : "A feature needs a name." }, feature),
  rules,
  protect: list(workspaceGlob),
  unprotect: list(workspaceGlob),
  network: section({ allowPrivate: list(hostPattern({ ranges: true })), allowOnly }),
  secrets: perTool(variables),
  config: perTool(jsonObject),
  sandbox: section({
    requireKernelWall: flag,
    shell: section({ network: flag, read: list(text("a path")), write: list(text("a path")) }),
  }),
  limits: section({
    timeoutMs: wholeNumber("milliseconds", LONGEST_TIMER_MS),
    memoryMb: wholeNumber("megabytes"),
    outputBytes: wholeNumber("bytes"),
    callsPerMinute: perTool(wholeNumber("calls")),
  }),
  tests,
  tokens,
  servers,
  $schema: () => undefined,
});

/** All that one policy says, checked, with nothing filled in. */
export type PolicyFile = ReturnType<typeof policyFile>;

export function readPolicy(source: Source): PolicyFile {
  // The version goes first, wherever it stands: the new keys of a later format are not slips to be corrected.
  const stated = source.kind === "map" && source.entries.find(({ key }) => spelling(key) === "version");
  if (stated) version(stated.value);
  return policyFile(source);
}
