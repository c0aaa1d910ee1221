import cautious from "../../policies/cautious.json" with { type: "json" };
import coding from "../../policies/coding.json" with { type: "json" };
import editMode from "../../policies/edit_mode.json" with { type: "json" };
import readOnly from "../../policies/read_only.json" with { type: "json" };
import yolo from "../../policies/yolo.json" with { type: "json" };
import { fold } from "../core/glob.ts";
import { type JsonObject, own } from "../core/json.ts";
import type { Classification, ServerSandbox } from "../core/manifest.ts";
import type { Auth } from "./auth.ts";
import type { OAuthSettings } from "./oauth_format.ts";
import type { OpenedFolders, Settings } from "./settings.ts";
import { spelled } from "./source.ts";

export type Permission = "APPROVE" | "ASK_USER" | "DENY";

/** What the policy knows of a tool. */
export interface Subject {
  name: string;
  /** Its own classification, then those of what it can do through its permissions and the tools that it calls. */
  classes: readonly Classification[];
  /** For a command that is judged by what it did: the class that presets and rules see in place of `classes`. */
  judgedAs?: Classification;
  /** For a READ or WRITE tool with programs or native code: a clause that says why no wall holds it to its class. */
  unenforced?: string;
  /** Its commands go to PowerShell, whose language no rule can read. */
  usesPowerShell?: boolean;
  category?: string;
  alwaysAsk: boolean;
  /** For the reader of a server's resources or prompts: that server's tools, whose permissions bound its own. */
  peers?: (Subject & { isDisabled: boolean })[];
}

/** The subject, judged like any tool that starts programs. */
export function withUnenforcedClass(subject: Subject, why: string): Subject {
  return {
    ...subject,
    classes: [...new Set([...subject.classes, "DESTRUCTIVE", "EXTERNAL"] as const)],
    unenforced: why,
  };
}

export function unenforcedInWords({ name, unenforced }: Subject): string | undefined {
  return unenforced && `${name} counts as DESTRUCTIVE and EXTERNAL here, since ${unenforced}`;
}

export interface Decision {
  permission: Permission;
  /** A clause that names the deciding setting and its place: `tools.run_shell is DENY (toolcrib.yaml:3)`. */
  reason: string;
}

/** The part of a loaded policy that configures a tool's process. */
export interface PolicySettings extends Settings {
  /** Absolute paths of the files that this policy was read from. */
  files: string[];
  /**
   * The user's own `protect` list while another policy is in force. It is not in `protect`; no `unprotect` lifts it.
   */
  pinnedProtect: string[];
}

/** A bearer token for HTTP. Its value is in the environment. */
export interface Token {
  name: string;
  variable: string;
  /** The feature that its calls run under: a copy of the one that the file names, marked `isCeiling`. */
  feature: string;
  /** That feature's name in the file, for the log. */
  featureName: string;
}

/** Another MCP server, whose tools are mounted under its name. Its texts may hold `${VARIABLE}`. */
export type Server =
  & {
    name: string;
    /** The plugin that says how to start it. */
    plugin?: string;
    /** Absent if the entry has a `sandbox` and names no class. */
    classification?: Classification;
    /** As written. `sandboxOf` says whether it takes effect. */
    sandbox?: ServerSandbox;
    /** Globs over the server's own names for its tools. */
    includeTools?: string[];
    excludeTools?: string[];
    classified: [glob: string, classification: Classification][];
    /** The time limit of its calls. Like `shared`, it is absent unless it is set, as approvals hash the entry. */
    timeoutMs?: number;
    /** All tokens use one session or process. */
    shared?: true;
  }
  & (
    | { transport: "stdio"; command: string; args: string[]; env: Record<string, string>; cwd?: string }
    | { transport: "http" | "sse"; url: string; headers: Record<string, string>; oauth?: OAuthSettings }
  );

export type WebServer = Extract<Server, { url: string }>;

export type StdioServer = Extract<Server, { transport: "stdio" }>;

/** A container is started by a daemon or with rights of its own, so no wall around these programs would hold it. */
export function startsContainer(command: string): boolean {
  return /(^|[\\/])(docker(-compose)?|podman|nerdctl)(\.exe)?$/i.test(command);
}

/** The grants of a server that runs behind the wall. */
export function sandboxOf(server: Server): ServerSandbox | undefined {
  return server.transport === "stdio" && !startsContainer(server.command) ? server.sandbox : undefined;
}

export interface Feature {
  /** As the file spells it. */
  name: string;
  overrides: Record<string, Decision>;
  /** Absent if the feature names no preset. */
  preset?: string;
  /** Set for a remote caller. Neither `tools` nor a rule can then allow more than this feature does. */
  isCeiling?: boolean;
  /** The global preset decides a class that is missing here. */
  classes: Partial<Record<Classification, Decision>>;
}

/** Whom a tool runs for. A remote caller has a `principal`, and its `feature` is its ceiling. */
export interface Grantee {
  principal?: string;
  feature?: string;
}

/** What `folders` opens to a tool. A remote caller gets it only if its ceiling names that tool. */
export function foldersFor(policy: Policy, tool: string, grantee: Grantee = {}): OpenedFolders | undefined {
  const ceiling = policy.features.get(fold(grantee.feature ?? ""));
  const isOpened = grantee.principal === undefined || (ceiling?.isCeiling && forTool(ceiling.overrides, tool));
  return isOpened ? forTool(policy.folders, tool) : undefined;
}

/** An argument, by its dotted name, and the patterns of which it must match one. */
export interface Condition {
  argument: string;
  patterns: string[];
}

/** Every selector and condition that is present must hold. Each list is of alternatives. */
export interface Rule extends Decision {
  /** The rule's content as canonical JSON, without its place and `reason`. Stored approvals refer to it. */
  id: string;
  /** Such as `rules[2]`. */
  name: string;
  place: string;
  /** It comes from the user's own policy, while another is in force. */
  pinned: boolean;
  tools?: string[];
  classes?: Classification[];
  categories?: string[];
  when: Condition[];
  changes?: string[];
}

export interface PolicyTest {
  name: string;
  place: string;
  tool: string;
  /** If this is absent, the test is of the tool's effective permission. */
  args?: JsonObject;
  feature?: string;
  expect: Permission;
}

export interface Policy extends PolicySettings {
  /** The preset's name or the file's path, for messages. */
  label: string;
  preset: string;
  classes: Record<Classification, Decision>;
  tools: Record<string, Decision>;
  tokens: Token[];
  auth?: Auth;
  servers: Server[];
  /** By folded name. */
  features: ReadonlyMap<string, Feature>;
  /** The user's own `tools` entries that say DENY, while another policy is in force. Nothing lifts them. */
  pinnedDenials: Record<string, Decision>;
  /** Those of the policy in force, then the user's own DENY rules. */
  rules: Rule[];
  tests: PolicyTest[];
  /** Each place where the policy in force names a tool. Only the catalog can tell whether that tool exists. */
  mentions: { tool: string; place: string }[];
}

/** A tool's entry in one of a policy's tables. Their keys are in lower case, since tool names match ignoring case. */
export function forTool<T>(table: Readonly<Record<string, T>> | undefined, tool: string): T | undefined {
  return own(table, tool.toLowerCase());
}

export const PRESET_NAMES = ["read_only", "cautious", "edit_mode", "coding", "yolo"] as const;

export type PresetName = typeof PRESET_NAMES[number];

/** In force when no policy is given, and the base of `custom`. */
export const DEFAULT_PRESET: PresetName = "cautious";

// A JSON module types its strings as `string`. The tests load each of these files as a policy, which checks them.
export const PRESETS = {
  read_only: readOnly.classifications,
  cautious: cautious.classifications,
  edit_mode: editMode.classifications,
  coding: coding.classifications,
  yolo: yolo.classifications,
} as Record<PresetName, Record<Classification, Permission>>;

/** The settings that a preset brings, as a policy file would write them. A policy's own keys go over them. */
export const PRESET_SETTINGS: Partial<Record<string, JsonObject>> = { coding: { sandbox: coding.sandbox } };

export function isPresetName(text: string): boolean {
  return spelled(text, PRESET_NAMES) !== undefined;
}
