import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type CallResult, ConfigError } from "../../core/result.ts";
import { type HostOptions, openHost } from "../../host/host.ts";
import { aiToolsOf } from "./ai_tools.ts";
import { knownOptions } from "./options.ts";
import type { CallOptions, Runtime, RuntimeOptions } from "./types.ts";

/** Rejects if an option or the policy is not valid. */
export async function createRuntime(given: RuntimeOptions = {}): Promise<Runtime> {
  const options = knownOptions(given);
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
  const runtime: Runtime = {
    list: ({ feature } = {}) => structuredClone(host.list(feature)),
    call: <Data>(name: string, args: unknown, options?: CallOptions) =>
      host.call(name, args, { confirm, ask, ...options, frontend: "library", session }) as Promise<CallResult<Data>>,
    aiTools: ({ feature } = {}) => aiToolsOf(runtime.list({ feature }), runtime.call, feature),
    register: async (file) => await host.register(resolve(urlToPath(file))),
    close,
    [Symbol.asyncDispose]: close,
  };
  return runtime;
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
