// The definition of a policy file. It both validates a policy and yields policies/policy.schema.json.
// To add a key, start at settings.ts.
import { fold } from "../core/glob.ts";
import type { JsonSchema } from "../core/json.ts";
import { CLASSIFICATIONS } from "../core/manifest.ts";
import { auth } from "./auth.ts";
import { fromClientEntry } from "./client_entry.ts";
import { oauth } from "./oauth_format.ts";
import { PRESET_NAMES, PRESET_SETTINGS, type Server } from "./policy.ts";
import { permission, rules, tests } from "./rule_format.ts";
import { serverSandbox } from "./server_sandbox.ts";
import { LONGEST_TIMER_MS, perTool, SETTINGS } from "./settings.ts";
import {
  defineShape,
  described,
  flag,
  ignored,
  type KeyRules,
  list,
  located,
  mismatch,
  type Named,
  oneOf,
  SCALAR_SCHEMA,
  section,
  table,
  text,
  wholeNumber,
} from "./shape.ts";
import { objectSource, refuse, type Source, valueAt, withDefaults } from "./source.ts";

const VERSION = 1;
const SHORT_NAME = /^[A-Za-z0-9][\w-]{0,31}$/;
const TOKEN_VARIABLE = /^[A-Z_][A-Z0-9_]*$/;

const version = defineShape({ const: VERSION }, (source) => {
  const number = source.kind === "scalar" ? Number(source.text) : NaN;
  if (number > VERSION) {
    refuse(source.at, `The policy is version ${number}, and this toolcrib reads version ${VERSION}. Upgrade toolcrib.`);
  }
  return number === VERSION ? VERSION : mismatch(source, String(VERSION));
});

const preset = located(oneOf([...PRESET_NAMES, "custom"]));

const classifications = described(
  "Changes single cells of the preset.",
  section({
    READ: located(permission),
    WRITE: located(permission),
    DESTRUCTIVE: located(permission),
    EXTERNAL: located(permission),
  }),
);

const features = table(
  { identity: fold, problem: (name) => name.trim() ? undefined : "A feature needs a name." },
  section({ preset, classifications, overrides: perTool(permission) }),
);

/** The names of tokens and servers. */
const SHORT_NAMES: KeyRules = {
  identity: (name) => name.toLowerCase(),
  pattern: SHORT_NAME,
  problem: (name) => SHORT_NAME.test(name) ? undefined : 'Use up to 32 letters, digits, "_" and "-".',
};

/** Its errors do not quote the value that they found, because the likely mistake is to type the token itself. */
const token = defineShape({ ...tokenFields().schema, required: ["env", "feature"] }, (source) => {
  if (source.kind !== "map") refuseToken(source);
  const { env, feature } = tokenFields(source)(source);
  if (!env || !feature) refuseToken(source);
  return { variable: env, feature };
});

/** A wrong variable name is reported at the place of `token`, the mapping that holds it. */
function tokenFields(token?: Source) {
  const env = defineShape({ type: "string", pattern: TOKEN_VARIABLE.source }, (source) => {
    if (source.kind === "scalar" && TOKEN_VARIABLE.test(source.text)) return source.text;
    refuseToken(token ?? source);
  });
  return section({ env, feature: located(text("a feature's name")) });
}

function refuseToken({ at }: Source): never {
  refuse(at, `${at.path} must be { env: VARIABLE, feature: NAME }. A token's value never goes in a policy.`);
}

const word = defineShape(SCALAR_SCHEMA, (source) => source.kind === "scalar" ? source.text : mismatch(source, "text"));
const words = table({ identity: (name) => name }, word);
const classification = oneOf(CLASSIFICATIONS);

const serverFields = section({
  type: oneOf(["stdio", "http", "sse"], { "streamable-http": "http" }),
  command: text("a program"),
  args: list(word),
  env: words,
  cwd: text("a folder"),
  url: text("a URL", (url) => /^(https?:\/\/|\$\{)/i.test(url) ? undefined : "Start it with http:// or https://."),
  headers: words,
  oauth: described("How toolcrib login logs in to it.", oauth),
  plugin: text("a plugin's name"),
  sandbox: serverSandbox,
  disabled: flag,
  timeoutMs: described("The time limit of its calls.", wholeNumber("milliseconds", LONGEST_TIMER_MS)),
  shared: described("All tokens use one session or process.", flag),
  includeTools: described("The only tools to offer, by the server's own names or globs.", list(text("a tool's name"))),
  excludeTools: described("Tools to leave out.", list(text("a tool's name"))),
  classification,
  tools: table({ identity: (name) => name }, classification),
});

export const SERVER_KEYS = Object.keys(serverFields.schema.properties!);

/** A disabled server is checked like any other, and then gives `undefined`. */
const server = defineShape(serverFields.schema, (source): Omit<Server, "name"> | undefined => {
  const fields = serverFields(fromClientEntry(source));
  const { type, command, args = [], cwd, url, plugin, disabled, sandbox } = fields;
  const classes = {
    classification: fields.classification ?? (sandbox ? undefined : "EXTERNAL"),
    ...sandbox && { sandbox },
    classified: (fields.tools ?? []).map(({ name, value }): Server["classified"][number] => [name, value]),
    ...fields.timeoutMs !== undefined && { timeoutMs: fields.timeoutMs },
    ...fields.includeTools && { includeTools: fields.includeTools },
    ...fields.excludeTools && { excludeTools: fields.excludeTools },
    ...fields.shared && { shared: true as const },
  };
  const hasCommand = command !== undefined;
  const hasUrl = url !== undefined;
  if (fields.oauth && !hasUrl) refuse(source.at, `${source.at.path} has oauth, which is only for a server with a url.`);
  if (plugin !== undefined && !hasCommand && !hasUrl) {
    return disabled ? undefined : { ...classes, plugin, transport: "stdio" };
  }
  const typeFits = type === undefined || (type === "stdio") === hasCommand;
  if (hasCommand === hasUrl || !typeFits) {
    refuse(source.at, `${source.at.path} needs one of a command, for stdio, a url, for HTTP, and a plugin.`);
  }
  if (hasUrl && sandbox) {
    refuse(source.at, `${source.at.path} has a url, so it runs elsewhere and cannot be confined. Remove its sandbox.`);
  }
  if (disabled) return undefined;
  const connection = hasUrl
    ? { transport: type ?? "http", url, headers: recordOf(fields.headers), oauth: fields.oauth }
    : { transport: "stdio", command, args, env: recordOf(fields.env), cwd } as const;
  return { ...classes, ...connection };
});

const serverTable = table(SHORT_NAMES, server);

/** The servers that are not disabled. A plugin's manifest has this key too. */
export const servers = defineShape(
  serverTable.schema,
  (source) => serverTable(source).flatMap(({ name, value }) => value ? [{ name, ...value } as Server] : []),
);

function recordOf(entries: Named<string>[] = []): Record<string, string> {
  return Object.fromEntries(entries.map(({ name, value }) => [name, value]));
}

const policyFile = section({
  version,
  preset,
  classifications,
  tools: described("A permission for each named tool.", perTool(permission)),
  features: described("Variations of the policy, chosen with --feature.", features),
  rules: described("Judge single calls. Among those that match, DENY beats ASK_USER beats APPROVE.", rules),
  ...SETTINGS,
  tests: described("Run by `toolcrib policy check`.", tests),
  tokens: described(
    "Bearer tokens for mcp --http, each with the feature that is its ceiling.",
    table(SHORT_NAMES, token),
  ),
  auth: described("Single sign-on for mcp --http, through an OpenID provider.", auth),
  servers: described("Other MCP servers, whose tools are mounted under these names.", servers),
  $schema: defineShape({ type: "string" }, ignored),
});

/** A validated policy file, with its preset's settings but before any other part of the preset is applied. */
export type PolicyFile = ReturnType<typeof policyFile>;

/** `presetName` is the preset whose settings apply if `source` names none. */
export function readPolicy(source: Source, presetName = ""): PolicyFile {
  // The version is checked first, so that a newer format gives "upgrade toolcrib" and not "unknown key".
  const stated = valueAt(source, "version");
  if (stated) version(stated);
  const pasted = ["mcpServers", "context_servers", "mcp"].map((key) => valueAt(source, key)).find(Boolean);
  if (pasted) {
    refuse(pasted.at, `A policy has its servers under "servers". Rename ${pasted.at.path}, or use "toolcrib import".`);
  }
  const named = valueAt(source, "preset");
  const settings = PRESET_SETTINGS[named ? preset(named).value : presetName];
  return policyFile(settings ? withDefaults(source, objectSource(settings)) : source);
}

/** The JSON Schema that editors use to complete a policy file. */
export function policySchema(): JsonSchema {
  return { $schema: "http://json-schema.org/draft-07/schema#", title: "toolcrib policy", ...policyFile.schema };
}
