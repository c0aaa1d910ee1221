import { basename } from "node:path";
import { fold } from "../core/glob.ts";
import { canonicalJson, type JsonObject } from "../core/json.ts";
import { type Classification, CLASSIFICATIONS } from "../core/manifest.ts";
import { printableLine } from "../core/printable.ts";
import { ConfigError } from "../core/result.ts";
import { didYouMean } from "../core/wording.ts";
import { policyText } from "./file_text.ts";
import { type PolicyFile, readPolicy } from "./format.ts";
import {
  type Decision,
  DEFAULT_PRESET,
  type Feature,
  type Permission,
  type Policy,
  PRESET_NAMES,
  type PresetName,
  PRESETS,
  type Rule,
  sandboxOf,
  type Server,
} from "./policy.ts";
import { isBound, variableOf } from "./secret_format.ts";
import { serviceVariablesOf, variableUsedBy } from "./service_format.ts";
import { byTool, settingsOf, toolEntriesIn } from "./settings.ts";
import type { Located } from "./shape.ts";
import { OBJECT_LABEL, objectSource, type Place, placeText, quote, refuse, spelled } from "./source.ts";

export interface PolicySources {
  /** A preset's name, an absolute path, or the policy itself. */
  named?: string | JsonObject;
  /** The absolute path of the workspace's policy, if it has one and is trusted. */
  workspaceFile?: string;
  /** The absolute path of the user's own policy, if there is one. */
  userFile?: string;
}

/** What a policy is assembled from. */
interface Parts {
  label: string;
  files: string[];
  inForce: PolicyFile;
  /** The preset that applies if `inForce` names none. */
  preset?: PresetName;
  /** The user's own policy, unless that is the one in force. Its denials apply whatever `inForce` says. */
  pinned?: PolicyFile;
}

type ItemOf<Key extends "features" | "tokens" | "rules"> = NonNullable<PolicyFile[Key]>[number];

/** Loads the first policy that is given, or the default preset. Whatever is wrong with it is a `ConfigError`. */
export async function loadPolicy({ named, workspaceFile, userFile }: PolicySources = {}): Promise<Policy> {
  const parts = await partsOf(named ?? workspaceFile ?? userFile ?? DEFAULT_PRESET);
  if (userFile === undefined) return assemble(parts);
  const [file] = parts.files;
  const isOwn = file !== undefined && await sameFile(file, userFile);
  const files = [...new Set([...parts.files, userFile])];
  return assemble({ ...parts, files, pinned: isOwn ? undefined : await readFile(userFile) });
}

async function partsOf(chosen: string | JsonObject): Promise<Parts> {
  if (typeof chosen !== "string") return { label: OBJECT_LABEL, files: [], inForce: readPolicy(objectSource(chosen)) };
  const preset = spelled(chosen, PRESET_NAMES);
  if (preset) return { label: preset, files: [], inForce: readPolicy(objectSource({}), preset), preset };
  return { label: chosen, files: [chosen], inForce: await readFile(chosen) };
}

async function readFile(file: string): Promise<PolicyFile> {
  const text = await policyText(file);
  // A start with no policy file does not pay for loading the parser.
  const { yamlSource } = await import("./yaml_source.ts");
  return readPolicy(yamlSource(text, file));
}

async function sameFile(a: string, b: string): Promise<boolean> {
  const [realA, realB] = await Promise.all([a, b].map((path) => Deno.realPath(path).catch(() => path)));
  return realA === realB;
}

/** Applies presets and the user's own policy. Each decision gets its reason here, so that a call only looks it up. */
function assemble({ label, files, inForce, preset = DEFAULT_PRESET, pinned }: Parts): Policy {
  const { tools = [], features = [], rules = [], tests = [], servers = [] } = inForce;
  const namedFeatures = features.map(featureOf);
  const tokens = (inForce.tokens ?? []).map((token) => tokenOf(token, namedFeatures));
  const roles = (inForce.auth?.features ?? []).map(({ feature, ...test }) => ({
    ...test,
    ...ceilingOf(feature, namedFeatures),
  }));
  const allFeatures = [...namedFeatures, ...[...tokens, ...roles].map(({ ceiling }) => ceiling)];
  const pinnedTools = (pinned?.tools ?? []).filter(({ value }) => value === "DENY");
  const pinnedRules = (pinned?.rules ?? []).filter(({ value }) => value.permission === "DENY");
  const toolEntries = [...tools, ...features.flatMap(({ value }) => value.overrides ?? []), ...toolEntriesIn(inForce)];
  const store = inForce.store ?? pinned?.store;
  const webhook = inForce.webhook ?? pinned?.webhook;
  refuseIfHandedOn(serviceVariablesOf({ store, webhook, auth: inForce.auth }), inForce, label);
  return {
    ...settingsOf(inForce),
    store,
    webhook,
    label,
    files,
    preset: inForce.preset?.value ?? preset,
    classes: { ...presetDecisions(preset), ...classDecisions(inForce) },
    tools: byTool(tools, decisionOf),
    features: new Map(allFeatures.map((feature) => [fold(feature.name), feature])),
    tokens: tokens.map(withCeilingByName),
    ...inForce.auth && { auth: { ...inForce.auth, features: roles.map(withCeilingByName) } },
    servers: servers.map((server) => withSecrets(server, inForce.secrets)),
    rules: [...rules.map((rule) => ruleOf(rule, false)), ...pinnedRules.map((rule) => ruleOf(rule, true))],
    tests: tests.map(({ value, at }) => ({ ...value, name: value.name || at.path, place: placeText(at) })),
    mentions: toolEntries.map(({ name, at }) => ({ tool: name, place: placeText(at) })),
    pinnedProtect: pinned?.protect ?? [],
    pinnedDenials: byTool(pinnedTools, ({ at }) => ({
      permission: "DENY",
      reason: `${at.path} is DENY in the user's own policy${cite(at)}`,
    })),
  };
}

/** Whoever has the store's URL can write approvals, so no entry may pass on its variable, or the like. */
function refuseIfHandedOn(variables: string[], { secrets = [], servers = [] }: PolicyFile, label: string): void {
  const why =
    "which holds the login of toolcrib's own store, webhook or console. Use another variable, with another login.";
  for (const { value, at } of secrets) {
    const named = variables.find((name) => value.some((secret) => fold(variableOf(secret)) === fold(name)));
    if (named) refuse(at, `${at.path} cannot have ${named}, ${why}`);
  }
  for (const server of servers) {
    const named = variableUsedBy(server, variables);
    if (named) throw new ConfigError(`${label}: servers.${server.name} cannot have ${named}, ${why}`);
  }
}

/** A server's secrets are listed under its own name. Bare names there have never reached a server, and do not now. */
function withSecrets(server: Server, table: PolicyFile["secrets"]): Server {
  const entry = table?.find(({ name }) => name.toLowerCase() === server.name.toLowerCase());
  const secrets = entry?.value.filter((secret) => typeof secret !== "string") ?? [];
  if (!entry || secrets.length === 0) return server;
  const { at } = entry;
  if (!secrets.every(isBound)) refuse(at, `${at.path} is for a server, which gets a plain value through its own env.`);
  if (server.transport !== "stdio") {
    refuse(at, `${at.path} is for a server with a url, which toolcrib sends its headers itself. Put the secret there.`);
  }
  const sandbox = sandboxOf(server);
  if (sandbox) return { ...server, sandbox: { ...sandbox, secrets } };
  refuse(at, `${at.path} is for a server that runs unconfined, from which no secret can be kept. Give it a sandbox.`);
}

function featureOf({ name, value }: ItemOf<"features">): Feature {
  return {
    name,
    preset: value.preset?.value,
    overrides: byTool(value.overrides, decisionOf),
    classes: classDecisions(value, name),
  };
}

function tokenOf({ name, value: { variable, feature } }: ItemOf<"tokens">, features: Feature[]) {
  return { name, variable, ...ceilingOf(feature, features, name) };
}

/** A copy of a feature that caps a token, or else the people who sign in with that feature. */
function ceilingOf({ value, at }: Located<string>, features: Feature[], token?: string) {
  const found = features.find((one) => fold(one.name) === fold(value));
  if (!found) refuse(at, `There is no feature ${quote(value)}.${didYouMean(value, features.map((one) => one.name))}`);
  const name = token === undefined ? `person:${found.name}` : `token:${token}`;
  return { featureName: found.name, ceiling: { ...found, name, isCeiling: true } };
}

function withCeilingByName<Holder extends { ceiling: Feature }>({ ceiling, ...holder }: Holder) {
  return { ...holder, feature: ceiling.name };
}

function ruleOf({ value, at }: ItemOf<"rules">, pinned: boolean): Rule {
  const { tool: tools, classification: classes, category: categories, changes, permission, reason } = value;
  const when = (value.when ?? []).map(({ name, value }) => ({ argument: name, patterns: value }))
    .sort((a, b) => a.argument < b.argument ? -1 : 1);
  const content = { tools, classes, categories, when, changes, permission };
  const owner = pinned ? " in the user's own policy" : "";
  // The reason is used inside other sentences, so it loses its full stop.
  const why = reason ? `: ${printableLine(reason).replace(/\.$/, "")}` : "";
  return {
    ...content,
    id: canonicalJson(content),
    name: at.path,
    place: placeText(at),
    pinned,
    reason: `${at.path} says ${permission}${owner}${cite(at)}${why}`,
  };
}

function classDecisions(
  { preset, classifications }: Pick<PolicyFile, "preset" | "classifications">,
  feature?: string,
): Feature["classes"] {
  const owner = feature === undefined ? "" : ` of the feature ${printableLine(feature)}`;
  const decisions: Feature["classes"] = preset ? presetDecisions(preset.value, owner, cite(preset.at)) : {};
  for (const classification of CLASSIFICATIONS) {
    const entry = classifications?.[classification];
    if (entry) decisions[classification] = decisionOf(entry);
  }
  return decisions;
}

function presetDecisions(name: PresetName | "custom", owner = "", place = ""): Record<Classification, Decision> {
  const decision = (classification: Classification): Decision => {
    const permission = PRESETS[name === "custom" ? DEFAULT_PRESET : name][classification];
    return { permission, reason: `${classification} is ${permission} in the ${name} preset${owner}${place}` };
  };
  return Object.fromEntries(CLASSIFICATIONS.map((c) => [c, decision(c)])) as Record<Classification, Decision>;
}

function decisionOf({ value, at }: Located<Permission>): Decision {
  return { permission: value, reason: `${printableLine(at.path)} is ${value}${cite(at)}` };
}

/** A reason is read by models and shown in prompts, so it names the file but not the folders above it. */
function cite({ file, line }: Place): string {
  return ` (${placeText({ file: file && basename(file), line })})`;
}
