import type { Tool } from "../catalog/tool.ts";
import type { Bounds } from "../changes/change_set.ts";
import { abovePackages } from "../changes/command_paths.ts";
import { bypassesFlags } from "../core/manifest.ts";
import { type CallResult, ToolError } from "../core/result.ts";
import type { Subject } from "../policy/policy.ts";
import type { Egress } from "../sandbox/network/egress.ts";
import type { Waiting } from "../sandbox/process/exchange.ts";
import type { ProcessSpec } from "../sandbox/sandbox.ts";
import type { WorkspaceContext } from "../workspace/context.ts";
import type { Arguments } from "./arguments.ts";
import type { Caller } from "./caller.ts";
import type { OutputLog } from "./output.ts";

/** A call as it reaches the gate. Nothing in it has been checked yet. */
export interface CallRequest {
  name: string;
  args: unknown;
  caller: Caller;
  /** The tools through which it was made, outermost first. */
  through: string[];
}

/** The gate's entry point, for the code below it that makes calls of its own. */
export type HandleCall = (request: CallRequest) => Promise<CallResult>;

/** A call whose tool is found and whose arguments are valid. */
export interface Call extends Arguments {
  tool: Tool;
  /** The tool as the policy sees it. */
  subject: Subject;
  context: WorkspaceContext;
  /** How the tool's process is confined. */
  spec: ProcessSpec;
  caller: Caller;
  through: string[];
  /** For one request of a running call: the host that it goes to, whatever the other arguments name. */
  destination?: string;
  /** The host of the remembered approval under which it runs. `isConfined` if the sandbox allows no other. */
  approvedHost?: { host: string; isConfined: boolean };
  /** For a tool that starts programs, unless they have the whole network. */
  network?: CallNetwork;
  /** Set if the project's code that the tool imports has changed since it was accepted, and needs a person's yes. */
  changedCode?: {
    files: string[];
    /** It has more than the workspace to stage a diff with, or has been redefined, so it gets no preview. */
    asksFirst: boolean;
    isAccepted?: boolean;
    accept(): void;
  };
  /** The job that it is, once it runs in the background. */
  job?: { id: string; output: OutputLog };
}

/** What a call's programs reach, and try to reach. */
export interface CallNetwork {
  /** Absent behind a wall that has no proxy. */
  egress?: Egress;
  /** The call as it runs. A job is not the call that asked for it. */
  call?: Call;
  /** Set while the tool runs, so that its clock can stop for a question. */
  waiting?: Waiting;
  hasConnected?: boolean;
  /** Sentences on the hosts that were refused. Throws if the call has failed because a host waits for an approval. */
  noticesOn(result: CallResult): string[];
}

/** Whether the tool can run before it is approved: it can change files, but only by staging them. */
export function isPreviewed({ tool, spec, changedCode }: Call): boolean {
  if (changedCode?.asksFirst) return false;
  return tool.manifest.preview && (spec.grants.access === "write" || spec.grants.access === "remove");
}

/** Whether the tool has programs or native code that can change the workspace. */
export function runsCommands({ spec: { grants } }: Call): boolean {
  return bypassesFlags(grants) && grants.rawWrite;
}

export function onlyReads({ subject }: Call): boolean {
  return subject.classes.every((one) => one === "READ");
}

/** The values of the secrets that the tool is granted. They are removed from all of its output. */
export function secretsOf(call: Call): string[] {
  const bound = call.spec.grants.boundSecrets ?? [];
  return [...plainSecretsOf(call), ...bound.flatMap(({ env }) => Deno.env.get(env) || [])];
}

/** The values that the tool's process gets, and so could put anywhere. */
export function plainSecretsOf({ spec, tool }: Call): string[] {
  const names = tool.manifest.mounted?.secrets ?? spec.grants.env;
  return names.flatMap((name) => Deno.env.get(name) || []);
}

export function throwIfCancelled({ caller }: Call): void {
  if (caller.signal?.aborted) throw new ToolError("The call was cancelled.", "CANCELLED");
}

/** What the call's staged changes must stay within. */
export function boundsOf({ context, spec }: Call): Bounds {
  const isStartupFile = (path: string) => context.startupFilesAmong([path], undefined, abovePackages).length > 0;
  return { root: context.workspace.path, access: spec.grants.access, protection: context.protection, isStartupFile };
}
