// A tool's definition as plain data: its manifest and, for a tool with no code, its template.
import type { JsonSchema } from "./json.ts";

export const CLASSIFICATIONS = ["READ", "WRITE", "DESTRUCTIVE", "EXTERNAL"] as const;

export type Classification = typeof CLASSIFICATIONS[number];

/** What the host can do for a tool that declares it, and the classification that each needs. */
export const CAPABILITIES = {
  vaults: "READ",
  vaultSettings: "any",
  script: "READ",
  jobs: "READ",
  undo: "DESTRUCTIVE",
  fetch: "EXTERNAL",
  open: "EXTERNAL",
} as const satisfies Record<string, Classification | "any">;

export type Capability = keyof typeof CAPABILITIES;

/** What a tool asks for beyond what its classification gives it. */
export interface ToolPermissions {
  /** EXTERNAL only: `host`, `host:port`, `*.domain`, or `*` for all public hosts. */
  net?: readonly string[];
  /** The programs that it starts. */
  run?: readonly string[];
  /** It loads native addons, and so is confined as a program is. */
  native?: boolean;
  /** It reads the system's and the user's fonts, which are in `ctx.fontFolders`. */
  fonts?: boolean;
  /** Environment variables. Each arrives only if the policy's `secrets` also gives it to this tool. */
  env?: readonly string[];
  /** EXTERNAL only: access to the workspace. */
  workspace?: "read" | "write";
  /** The tools that it calls through `ctx.call`. */
  call?: readonly string[];
  /** The host's capabilities that it uses, each through the member of `ctx` with that name. */
  host?: readonly Capability[];
}

/** Whether a tool has code that Deno's flags do not bind, so that only a kernel wall can confine it. */
export function bypassesFlags({ run = [], native = false }: Pick<ToolPermissions, "run" | "native">): boolean {
  return run.length > 0 || native;
}

/** Whether it is a READ or WRITE tool with such code. Its class then holds only where the wall enforces it. */
export function reliesOnWall(
  { classification, permissions }: Pick<Manifest, "classification" | "permissions">,
): boolean {
  return (classification === "READ" || classification === "WRITE") && bypassesFlags(permissions);
}

export function runsGit({ run = [] }: Pick<ToolPermissions, "run">): boolean {
  return run.some((program) => /(^|\/)git$/.test(program));
}

export interface ToolLimits {
  timeoutMs?: number;
  memoryMb?: number;
  outputBytes?: number;
}

/** All that the host knows of a tool: plain data, reported by a process with no grants and then checked. */
export interface Manifest {
  name: string;
  displayName?: string;
  description: string;
  classification: Classification;
  category?: string;
  inputSchema: JsonSchema;
  outputSchema?: JsonSchema;
  /** The input schema has checks (refinements, patterns) that only the tool's own process may run. */
  refined: boolean;
  annotations: { idempotent?: boolean; stateful?: boolean };
  permissions: ToolPermissions;
  limits: ToolLimits;
  sensitive: string[];
  preview: boolean;
  alwaysAsk: boolean;
  /** A call with the argument `background: true` runs as a job. */
  background?: boolean;
  enabled?: boolean;
  vault?: boolean;
  /** For another server's tool: its names there, where the server is, and the variables whose values it was given. */
  mounted?: {
    server: string;
    tool: string;
    place: string;
    secrets: string[];
    /** It is none of the server's own tools, but the reader of its resources or prompts. */
    reads?: "resources" | "prompts";
    /** Absent if no wall confines the server. */
    sandbox?: ServerSandbox;
    /** The classes that those grants enforce, unless the policy has classified the tool. */
    classes?: Classification[];
  };
}

/** One of a file's several tools. `member` is the name of its export, `default[N]` in a list, or `NAME.KEY` in a set. */
export interface DescribedMember {
  member: string;
  definition: unknown;
}

/** What a confined server may reach. */
export interface ServerSandbox {
  workspace: "none" | "read" | "write";
  /** Hosts, of which "*" is every public one. `true` is the whole network, with no proxy. */
  net: string[] | true;
  read: string[];
  write: string[];
  /** The host adds these two: the projects and files that it is started from, and how often its packages have changed. */
  code?: string[];
  updates?: number;
  /** From the policy's `secrets`. */
  secrets?: BoundSecret[];
}

/** A secret that stays out of the sandbox. The proxy puts its value into `header`, in requests to `hosts`. */
export interface BoundSecret {
  env: string;
  hosts: string[];
  /** In lower case. */
  header: string;
}

/** The `format` by which a schema says that a string is a path in the workspace. */
export const PATH_FORMAT = "path";

/** A tool with no code. The host checks and compiles it, and the tool's process runs it. */
export type Template = ShellTemplate | HttpTemplate;

export interface ShellTemplate {
  kind: "shell";
  /** Each placeholder has become a reference to the variable that `variableOf` names. */
  script: string;
  params: string[];
  /** The parameters whose type is `path`. */
  paths: string[];
  checks: ValueCheck[];
  timeoutMs: number;
}

/** `program` would read some values of `param` as an option or as code, so each call's value must pass `rule`. */
export interface ValueCheck {
  param: string;
  program: string;
  rule: "noDash" | "noDashInName" | "noEchoOption" | "notEmpty" | "plainNumber" | "noAssignment" | "noPerlOpen";
}

export interface HttpTemplate {
  kind: "http";
  method: string;
  url: string;
  headers: Record<string, string>;
  /** Text, or JSON data whose strings hold placeholders. */
  body?: unknown;
  params: string[];
}

/** `{param}`, or `${VARIABLE}` for a secret. */
export const PLACEHOLDER = /(\$?)\{([\p{L}_][\p{L}\p{N}_-]*)\}/gu;

export function variableOf(index: number): string {
  return `toolcrib_${index}`;
}
