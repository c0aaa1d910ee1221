import { basename } from "node:path";
import { fold } from "../core/glob.ts";
import { canonicalJson, type JsonObject } from "../core/json.ts";
import { type Classification, CLASSIFICATIONS } from "../core/manifest.ts";
import { printableLine } from "../core/printable.ts";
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
  type Server,
} from "./policy.ts";
import type { Located, Named } from "./shape.ts";
import { OBJECT_LABEL, objectSource, type Place, placeText, quote, refuse, spelled } from "./source.ts";

export interface PolicySources {
  /** A preset's name, an absolute path, or the policy itself. */
  named?: string | JsonObject;
  /** The absolute path of the workspace's policy, if it has one and is trusted. */
  workspaceFile?: string;
  /** The absolute path of the user's own policy, if there is one. */
  userFile?: string;
}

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
  if (preset) return { label: preset, files: [], inForce: {}, preset };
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

export interface Parts {
  label: string;
  files: string[];
  inForce: PolicyFile;
  /** The preset that holds where `inForce` names none. */
  preset?: PresetName;
  /** The user's own policy, unless that is the one in force. */
  pinned?: PolicyFile;
}

/** Fills in what the files leave out, and words every reason now so that deciding a call only has to look one up. */
export function assemble({ label, files, inForce, preset = DEFAULT_PRESET, pinned }: Parts): Policy {
  const { features = [], network, sandbox, limits: { callsPerMinute, ...limits } = {} } = inForce;
  const overrides = features.map(({ value }) => value.overrides);
  const named = features.map(({ name, value }): Feature => (
    {
      name,
      preset: value.preset?.value,
      overrides: byTool(value.overrides, stated),
      classes: classDecisions(value, name),
    }
  ));
  const tokens = (inForce.tokens ?? []).map(({ name, value: { variable, feature } }) => {
    const found = named.find((one) => fold(one.name) === fold(feature.name)) ??
      refuse(
        feature.at,
        `There is no feature ${quote(feature.name)}.${didYouMean(feature.name, named.map(({ name }) => name))}`,
      );
    return { name, variable, featureName: found.name, ceiling: { ...found, name: `token:${name}`, isCeiling: true } };
  });
  return {
    label,
    files,
    preset: inForce.preset?.value ?? preset,
    classes: { ...presetDecisions(preset), ...classDecisions(inForce) },
    tools: byTool(inForce.tools, stated),
    features: new Map(
      [...named, ...tokens.map(({ ceiling }) => ceiling)].map((feature) => [fold(feature.name), feature]),
    ),
    tokens: tokens.map(({ ceiling, ...token }) => ({ ...token, feature: ceiling.name })),
    servers: (inForce.servers ?? []).flatMap(({ name, value }) => value ? [{ name, ...value } as Server] : []),
    pinnedDenials: byTool(pinned?.tools?.filter(({ value }) => value === "DENY"), ({ at }) => ({
      permission: "DENY",
      reason: `${at.path} is DENY in the user's own policy${cite(at)}`,
    })),
    rules: [
      ...(inForce.rules ?? []).map((rule) => ruleOf(rule, false)),
      ...(pinned?.rules ?? []).filter(({ value }) => value.permission === "DENY").map((rule) => ruleOf(rule, true)),
    ],
    tests: (inForce.tests ?? []).map(({ value, at }) => ({
      ...value,
      name: value.name || at.path,
      place: placeText(at),
    })),
    mentions: [inForce.tools, ...overrides, inForce.secrets, inForce.config, callsPerMinute]
      .flatMap((entries) => (entries ?? []).map(({ name, at }) => ({ tool: name, place: placeText(at) }))),
    protect: inForce.protect ?? [],
    unprotect: inForce.unprotect ?? [],
    pinnedProtect: pinned?.protect ?? [],
    network: { allowPrivate: [], ...network },
    secrets: byTool(inForce.secrets, valueOf),
    config: byTool(inForce.config, valueOf),
    sandbox: {
      requireKernelWall: false,
      ...sandbox,
      shell: { network: false, read: [], write: [], ...sandbox?.shell },
    },
    limits: { ...limits, callsPerMinute: byTool(callsPerMinute, valueOf) },
  };
}

function ruleOf({ value, at }: NonNullable<PolicyFile["rules"]>[number], pinned: boolean): Rule {
  const { tool: tools, classification: classes, category: categories, changes, permission, reason } = value;
  const when = (value.when ?? []).map(({ name, value }) => ({ argument: name, patterns: value }))
    .sort((a, b) => a.argument < b.argument ? -1 : 1);
  const content = { tools, classes, categories, when, changes, permission };
  const owner = pinned ? " in the user's own policy" : "";
  // The clause goes into sentences that end themselves.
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
    if (entry) decisions[classification] = stated(entry);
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

function stated({ value, at }: Located<Permission>): Decision {
  return { permission: value, reason: `${printableLine(at.path)} is ${value}${cite(at)}` };
}

/** A reason is read by models and shown in prompts, so it names the file but not the folders above it. */
function cite({ file, line }: Place): string {
  return ` (${placeText({ file: file && basename(file), line })})`;
}

function byTool<T, U>(entries: Named<T>[] | undefined, convert: (entry: Named<T>) => U): Record<string, U> {
  return Object.fromEntries((entries ?? []).map((entry) => [entry.name.toLowerCase(), convert(entry)]));
}

function valueOf<T>({ value }: Located<T>): T {
  return value;
}
