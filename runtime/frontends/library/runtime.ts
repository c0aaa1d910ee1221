import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Ask, CallOptions, Confirm } from "../../calls/caller.ts";
import type { JsonObject } from "../../core/json.ts";
import { type CallResult, ConfigError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import { type HostOptions, openHost } from "../../host/host.ts";
import type { ToolInfo } from "../../workspace/tool_list.ts";

type Place = string | URL;

export interface RuntimeOptions {
  /** The folder that tools work in, or several by name. Default: the current folder. */
  workspace?: Place | Record<string, string>;
  /** Workspaces that are vaults, even without `.obsidian`. */
  vault?: Place | Record<string, string>;
  /** Folders of tools, beside the built-in ones. */
  tools?: Place | readonly Place[];
  /** A preset's name, a file, or the policy itself. */
  policy?: Place | JsonObject;
  /** The feature for calls that name none. */
  feature?: string;
  /** The folder for configuration and state, in place of `TOOLCRIB_HOME`. */
  home?: Place;
  /** Asks a person about a call. Without it, a call that needs approval gets `APPROVAL_REQUIRED`. */
  confirm?: Confirm;
  /** Puts a tool's question to a person. */
  ask?: Ask;
  /** Hears of broken tool files and of settings with no effect. Default: they go to stderr. */
  notify?(line: string): void;
}

export interface Runtime extends AsyncDisposable {
  /** The tools that the policy does not deny. */
  list(options?: { feature?: string }): ToolInfo[];
  /** Never rejects: a failure is a result. */
  call<Data = unknown>(name: string, args?: unknown, options?: CallOptions): Promise<CallResult<Data>>;
  /** Adds one tool file, from anywhere. Rejects if it is not a sound tool, or its name is taken. */
  register(file: Place): Promise<ToolInfo>;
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
    ...withVaults(pathOr(workspace), pathOr(options.vault)),
    tools: [tools].flat().map(pathOr),
    policy: pathOr(policy),
    feature,
    home: pathOr(options.home),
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
    register: async (file) => await host.register(resolve(pathOr(file))),
    close,
    [Symbol.asyncDispose]: close,
  };
}

function withVaults(workspace: HostOptions["workspace"], vault: HostOptions["workspace"]): HostOptions {
  if (vault === undefined) return { workspace };
  const named = (folders: HostOptions["workspace"] = {}) =>
    typeof folders === "string" ? { [basename(resolve(folders))]: folders } : folders;
  const twice = Object.keys(named(vault)).find((name) =>
    Object.hasOwn(named(workspace), name) && named(workspace)[name] !== named(vault)[name]
  );
  if (twice) {
    throw new ConfigError(
      `A workspace and a vault are both named "${twice}". Give them as objects, with names of their own.`,
    );
  }
  return { workspace: { ...named(workspace), ...named(vault) }, vaults: Object.values(named(vault)) };
}

function pathOr<T>(value: T | URL): T | string {
  return value instanceof URL || (typeof value === "string" && value.startsWith("file:"))
    ? fileURLToPath(value)
    : value;
}
