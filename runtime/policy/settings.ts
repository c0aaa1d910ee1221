// The policy keys that are plain settings, as opposed to permissions and rules.
//
// To add a key:
// 1. Add it to `SETTINGS` or to one of its sections. That entry gives its validation, default and type in `Policy`.
// 2. Read it where it takes effect, as `policy.sandbox.requireKernelWall` is read.
// 3. Describe it in docs/policy.md, and run `deno task generate` to update policies/policy.schema.json.
// 4. Add it to the example and the expected defaults in tests/unit/policy/format_test.ts.
import type { JsonObject } from "../core/json.ts";
import { hostPattern, workspaceGlob } from "./pattern_format.ts";
import { isBound, type Secret, secretList, shellVariables } from "./secret_format.ts";
import { store, webhook } from "./service_format.ts";
import {
  defineShape,
  described,
  flag,
  jsonObject,
  list,
  mismatch,
  type Named,
  oneOf,
  section,
  type SectionOf,
  type Shape,
  table,
  text,
  wholeNumber,
  withDefault,
} from "./shape.ts";

/** A timer set for longer than this fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
const LAST_PORT = 65_535;
const TOOL_NAME = /^[\w-]+$/;

const network = section({
  allowPrivate: withDefault(
    [],
    described("Private hosts and IPv4 ranges that tools may reach.", list(hostPattern({ ranges: true }))),
  ),
  allowOnly: described("The only public hosts that tools may reach.", publicHosts()),
});

const shell = section({
  network: withDefault(false, described("The hosts that commands may reach; or true, false or ask.", shellNetwork())),
  ports: withDefault([], described("Loopback ports that a job may serve.", list(port()))),
  read: withDefault([], list(text("a path"))),
  write: withDefault([], list(text("a path"))),
  program: withDefault("sh", described("The shell that runs commands.", oneOf(["sh", "bash"]))),
  env: withDefault({}, described("Variables for commands, as plain values.", shellVariables())),
  preview: withDefault(false, described("Run a command first, unasked, and judge it by what it did.", flag)),
});

const sandbox = section({
  requireKernelWall: withDefault(false, described("Run tools only behind a kernel sandbox.", flag)),
  shell: withDefault({}, described("What shell commands get besides the workspace.", shell)),
});

const folders = section({
  read: withDefault([], list(text("a path"))),
  write: withDefault([], list(text("a path"))),
});

/** Folders outside the workspace. Those in `write` can be read too. */
export interface OpenedFolders {
  read: string[];
  write: string[];
}

const limits = section({
  timeoutMs: wholeNumber("milliseconds", LONGEST_TIMER_MS),
  memoryMb: wholeNumber("megabytes"),
  outputBytes: wholeNumber("bytes"),
  callsPerMinute: perTool(wholeNumber("calls")),
});

/** A key with no `withDefault` is `undefined` when the policy leaves it out. */
export const SETTINGS = {
  protect: withDefault([], described("Globs that no tool may read or write.", list(workspaceGlob))),
  unprotect: withDefault([], described("Globs that are exempt from protection.", list(workspaceGlob))),
  network: withDefault({}, network),
  secrets: described("Per tool, the environment variables that it may have or use.", perTool(secretList())),
  config: described("Per tool, the data that it gets as ctx.config.", perTool(jsonObject)),
  folders: described("Per tool, the folders outside the workspace that it may read or write.", perTool(folders)),
  sandbox: withDefault({}, sandbox),
  limits: withDefault({}, limits),
  store: described("The Valkey or Redis server that replicas share. Default: files in the state folder.", store),
  webhook: described("Where to announce each call that waits for approval.", webhook),
};

type WrittenSettings = SectionOf<typeof SETTINGS>;

/** The settings of a loaded policy. Read the per-tool tables with `forTool`. */
export interface Settings extends Omit<WrittenSettings, "secrets" | "config" | "folders" | "limits"> {
  secrets: Record<string, Secret[]>;
  config: Record<string, JsonObject>;
  folders: Record<string, OpenedFolders>;
  limits: Omit<WrittenSettings["limits"], "callsPerMinute"> & { callsPerMinute: Record<string, number> };
}

/** Picks the settings out of a policy file, and turns each per-tool list into a table. */
export function settingsOf(file: WrittenSettings): Settings {
  const entries = Object.entries(file).filter(([key]) => key in SETTINGS);
  return {
    ...Object.fromEntries(entries) as WrittenSettings,
    secrets: byTool(file.secrets, ({ value }) => value),
    config: byTool(file.config, ({ value }) => value),
    folders: byTool(file.folders, ({ value }) => value),
    limits: { ...file.limits, callsPerMinute: byTool(file.limits.callsPerMinute, ({ value }) => value) },
  };
}

/** Every entry of a setting that names a tool, so that a misspelt name can be reported. */
export function toolEntriesIn(
  { secrets = [], config = [], folders = [], limits, servers = [] }: WrittenSettings & { servers?: { name: string }[] },
): Named<unknown>[] {
  const isForServer = ({ name, value }: Named<Secret[]>) =>
    value.some(isBound) && servers.some((server) => server.name.toLowerCase() === name.toLowerCase());
  return [...secrets.filter((entry) => !isForServer(entry)), ...config, ...folders, ...limits.callsPerMinute ?? []];
}

/** A mapping from tool names to values. */
export function perTool<T>(shape: Shape<T>): Shape<Named<T>[]> {
  return table({ identity: (name) => name.toLowerCase(), pattern: TOOL_NAME, problem: toolNameProblem }, shape);
}

/** The entries of a `perTool` mapping, keyed by the tool's name in lower case. */
export function byTool<T, U>(entries: Named<T>[] | undefined, convert: (entry: Named<T>) => U): Record<string, U> {
  return Object.fromEntries((entries ?? []).map((entry) => [entry.name.toLowerCase(), convert(entry)]));
}

function toolNameProblem(name: string): string | undefined {
  if (TOOL_NAME.test(name)) return undefined;
  if (/^[\w-]+:\S/.test(name)) return "Put a space after the colon.";
  return `Name one tool, in letters, digits, "_" and "-"; patterns and lists do not work here.`;
}

/** A blank is refused. For other keys it means an empty list, but here an empty list is the opposite of no list. */
function publicHosts(): Shape<string[]> {
  const hosts = list(hostPattern({ ranges: false }));
  return defineShape(hosts.schema, (source) => {
    if (source.kind !== "empty") return hosts(source);
    mismatch(source, "a list", " Write [] to allow no public host, or remove the key to allow all.");
  });
}

function port(): Shape<number> {
  const number = wholeNumber("ports", LAST_PORT);
  return defineShape(number.schema, (source) => {
    try {
      return number(source);
    } catch {
      mismatch(source, `a port, from 1 to ${LAST_PORT}`);
    }
  });
}

function shellNetwork(): Shape<boolean | "ask" | string[]> {
  const host = hostPattern({ ranges: false });
  const hosts = list(defineShape(host.schema, (source) => {
    const word = source.kind === "scalar" ? source.text.toLowerCase() : undefined;
    if (word === "true" || word === "false") {
      mismatch(source, "a host", " That word stands in place of the list, with no brackets.");
    }
    return word === "ask" ? word : host(source);
  }));
  return defineShape({ anyOf: [flag.schema, { const: "ask" }, hosts.schema] }, (source) => {
    if (source.kind === "list") return hosts(source);
    if (source.kind === "scalar" && source.text.toLowerCase() === "ask") return "ask";
    try {
      return flag(source);
    } catch {
      mismatch(source, "true, false, ask or a list of hosts", " Put even a single host in brackets: [example.com].");
    }
  });
}
