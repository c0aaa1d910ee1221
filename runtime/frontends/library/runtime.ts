import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Ask, CallOptions, Confirm } from "../../calls/caller.ts";
import type { JsonObject } from "../../core/json.ts";
import { type CallResult, ConfigError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import { type HostOptions, openHost } from "../../host/host.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";

type PathOrUrl = string | URL;

export interface RuntimeOptions {
  /** The folder that tools work in, or several by name. Default: the current folder. */
  workspace?: PathOrUrl | Record<string, string>;
  /** Workspaces that are vaults, even without `.obsidian`. */
  vault?: PathOrUrl | Record<string, string>;
  /** Folders of tools, beside the built-in ones. */
  tools?: PathOrUrl | readonly PathOrUrl[];
  /** A preset's name, a file, or the policy itself. */
  policy?: PathOrUrl | JsonObject;
  /** The feature for calls that name none. */
  feature?: string;
  /** The folder for configuration and state, in place of `TOOLCRIB_HOME`. */
  home?: PathOrUrl;
  /** Asks a person about a call. Without it, a call that needs approval gets `APPROVAL_REQUIRED`. */
  confirm?: Confirm;
  /** Puts a tool's question to a person. */
  ask?: Ask;
  /** Receives warnings about broken tool files and settings with no effect. Default: they go to stderr. */
  notify?(line: string): void;
}

export interface Runtime extends AsyncDisposable {
  /** The tools that the policy does not deny. */
  list(options?: { feature?: string }): ToolInfo[];
  /** Never rejects: a failure is a result. */
  call<Data = unknown>(name: string, args?: unknown, options?: CallOptions): Promise<CallResult<Data>>;
  /** Adds one tool file, from anywhere. Rejects if it is not a valid tool, or its name is taken. */
  register(file: PathOrUrl): Promise<ToolInfo>;
  /** Cancels the calls under way and ends every process. `await using` does the same. */
  close(): Promise<void>;
}

const OPTIONS = ["workspace", "vault", "tools", "policy", "feature", "home", "confirm", "ask", "notify"];

/** Rejects if an option or the policy is not valid. */
export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  const unknown = Object.keys(options).find((key) => !OPTIONS.includes(key));
  if (unknown) throw new ConfigError(`createRuntime has no option "${unknown}".${didYouMean(unknown, OPTIONS)}`);
  const { workspace, tools = [], policy, feature, confirm, ask } = options;
  const host = await openHost({
    ...withVaults(urlToPath(workspace), urlToPath(options.vault)),
    tools: [tools].flat().map(urlToPath),
    policy: urlToPath(policy),
    feature,
    home: urlToPath(options.home),
    notify: options.notify ?? ((line) => console.error(`toolcrib: ${line}`)),
    watch: true,
  });
  await host.settled();
  const session = `library-${crypto.randomUUID()}`;
  const close = () => host[Symbol.asyncDispose]();
  return {
    list: ({ feature } = {}) => structuredClone(host.list(feature)),
    call: <Data>(name: string, args: unknown, options?: CallOptions) =>
      host.call(name, args, { confirm, ask, ...options, frontend: "library", session }) as Promise<CallResult<Data>>,
    register: async (file) => await host.register(resolve(urlToPath(file))),
    close,
    [Symbol.asyncDispose]: close,
  };
}

function withVaults(workspace: HostOptions["workspace"], vault: HostOptions["workspace"]): HostOptions {
  if (vault === undefined) return { workspace };
  const workspaces = byName(workspace);
  const vaults = byName(vault);
  const twice = Object.keys(vaults).find((name) =>
    Object.hasOwn(workspaces, name) && workspaces[name] !== vaults[name]
  );
  if (twice) {
    throw new ConfigError(
      `A workspace and a vault are both named "${twice}". Give them as objects, with names of their own.`,
    );
  }
  return { workspace: { ...workspaces, ...vaults }, vaults: Object.values(vaults) };
}

function byName(folders: HostOptions["workspace"] = {}): Record<string, string> {
  return typeof folders === "string" ? { [basename(resolve(folders))]: folders } : folders;
}

/** Turns a file URL into a path, and leaves any other value alone. */
function urlToPath<T>(value: T | URL): T | string {
  return value instanceof URL || (typeof value === "string" && value.startsWith("file:"))
    ? fileURLToPath(value)
    : value;
}
