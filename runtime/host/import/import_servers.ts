// Turns the servers of a client's configuration into entries for a policy.
import { basename, resolve } from "node:path";
import { isSecretName, withoutSecretShapes } from "../../audit/secret_shapes.ts";
import { isObject, type JsonObject, own } from "../../core/json.ts";
import { HAS_SH } from "../../core/platform.ts";
import { ConfigError, messageOf, ToolError } from "../../core/result.ts";
import { fromClientEntry, mapTexts, typeOfUrl } from "../../policy/client_entry.ts";
import { SERVER_KEYS, servers } from "../../policy/format.ts";
import { startsContainer, type StdioServer } from "../../policy/policy.ts";
import { jsonObject } from "../../policy/shape.ts";
import { OBJECT_LABEL, objectSource, quote, type Source, spelled, valueAt } from "../../policy/source.ts";
import { locateProgram } from "../../sandbox/servers/walled_program.ts";
import type { Wall } from "../../sandbox/walls/wall.ts";
import { whyUnenforceable } from "../servers/enforceable.ts";
import { chooseGrants } from "./choose_grants.ts";
import type { ClientConfig } from "./client_config.ts";
import { withoutLiteralSecrets } from "./literal_secrets.ts";

export interface Imported {
  name: string;
  /** Absent if the server is left out. */
  entry?: JsonObject;
  /** What the user should know or do, in sentences. */
  notes: string[];
}

interface Destination {
  workspace: string;
  /** The names of the servers that the policy has. */
  taken: string[];
  wall: Wall;
}

const LONGEST_NAME = 32;
/** Package runners that cannot be split into a fetch and a run. */
const FETCHES_ITSELF =
  /^(bunx|pnpx|(pnpm|yarn) dlx|bun x|pipx run|deno .*\b(npm|jsr):|uv .*--with\b|(ba|z)?sh .*\b(npx|uvx) )/;

export function importServers(config: ClientConfig, destination: Destination): Imported[] {
  const names = new Set<string>();
  const variables = new Map<string, string>();
  return Object.entries(config.entries).map(([written, entry]) => {
    const name = unusedName(written, names);
    const leftOut = (why: string) => ({ name, notes: [`Left out. ${why}`] });
    if (destination.taken.some((one) => one.toLowerCase() === name.toLowerCase())) {
      return leftOut("The policy has a server of that name.");
    }
    try {
      const importer = new EntryImporter(name, config, variables);
      const imported = importer.import(entry, config.disabled.includes(written), destination);
      const renamed = name === written ? [] : [`Its name was ${JSON.stringify(written)}.`];
      return { name, entry: imported, notes: [...renamed, ...importer.notes] };
    } catch (error) {
      if (!(error instanceof ConfigError || error instanceof ToolError)) throw error;
      return leftOut(withoutSecretShapes(messageOf(error).replace(`${OBJECT_LABEL}: `, "")));
    }
  });
}

/** A name that the policy accepts. Of one like `io.example/files` it keeps the last part. */
function unusedName(written: string, used: Set<string>): string {
  const last = written.split("/").findLast(Boolean) ?? "";
  const plain = last.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[^\w-]+/g, "-").replace(/^[_-]+|-+$/g, "");
  for (let count = 1;; count++) {
    const suffix = count === 1 ? "" : `-${count}`;
    const name = (plain || "server").slice(0, LONGEST_NAME - suffix.length) + suffix;
    if (used.has(name.toLowerCase())) continue;
    used.add(name.toLowerCase());
    return name;
  }
}

class EntryImporter {
  readonly notes: string[] = [];

  /** `variables` has the variables that stand for secrets so far, in any entry, with their values. */
  constructor(
    private readonly name: string,
    private readonly config: ClientConfig,
    private readonly variables: Map<string, string>,
  ) {}

  /** Throws if the server cannot be imported. */
  import(written: unknown, isDisabled: boolean, { workspace, wall }: Destination): JsonObject {
    const source = this.#withKnownKeys(fromClientEntry(this.#sourceOf(this.#withoutFiles(written))));
    const filled = jsonObject(mapTexts(source, (text) => this.#inOwnVariables(text)));
    const url = valueAt(source, "url");
    if (url && typeOfUrl(url)) filled.type ??= isObject(written) && "httpUrl" in written ? "http" : "sse";
    if (filled.type === "stdio") delete filled.type;
    const entry = this.#withoutSecrets(withoutEmpty(withPlainCommand(filled)));

    const [server] = servers(this.#tableOf({ ...entry, disabled: false }));
    const disabled = (isDisabled || entry.disabled === true) && { disabled: true };
    delete entry.disabled;
    if (server.transport !== "stdio" || server.plugin) return { ...entry, ...disabled };
    if (
      [server.command, ...server.args].some((word) => /^toolcrib(@.*)?$/.test(basename(word))) &&
      server.args.includes("mcp")
    ) {
      throw new ConfigError("It is toolcrib itself.");
    }
    if (startsContainer(server.command)) {
      this.notes.push("It stays unconfined, since no wall here can hold a container.");
      return { ...entry, ...disabled };
    }
    const { sandbox, notes } = server.sandbox
      ? { sandbox: server.sandbox, notes: [] }
      : chooseGrants(server, workspace);
    this.notes.push(...notes, ...notesOnCommand(server, workspace));
    const problem = whyUnenforceable(sandbox, wall);
    if (problem) this.notes.push(`It will not start on this machine. ${problem}`);
    return { ...entry, sandbox, ...disabled };
  }

  /** What only a file of the client's, or the entry itself, could supply becomes the user's to set. */
  #withoutFiles(written: unknown): unknown {
    if (!isObject(written)) throw new ConfigError("Its entry is no object.");
    const { envFile, bearer_token: token, ...rest } = written;
    if (envFile !== undefined) {
      this.notes.push(`Its envFile is not read. Add the variables that it needs to env, as in NAME: "\${NAME}".`);
    }
    if (typeof token !== "string") return rest;
    return { ...rest, bearer_token_env_var: this.#secretVariable(token, undefined, "bearer_token").slice(2, -1) };
  }

  /** Clients pass over a key that they do not know, so many files have some. */
  #withKnownKeys(source: Source): Source {
    if (source.kind !== "map") return source;
    const { known = [], unknown = [] } = Object.groupBy(
      source.entries,
      ({ key }) => spelled(key, SERVER_KEYS) ? "known" : "unknown",
    );
    for (const { key } of unknown) this.#note(`Its key ${quote(key)} means nothing to toolcrib, and was not copied.`);
    return { ...source, entries: known };
  }

  #inOwnVariables(text: string): string {
    const bare = this.config.hasBareVariables ? text.replace(/\$([A-Z_][A-Z\d_]*)\b/g, "$${$1}") : text;
    return bare.replaceAll("${/}", "/").replace(/\$\{(input|file):([^}]*)\}/g, (_, kind: string, id: string) => {
      const variable = variableName(kind === "file" ? `${this.name}_${basename(id)}` : id);
      const { default: usual, description } = own(this.config.inputs, id) ?? {};
      const meaning = kind === "file" ? `the text of ${id}` : `the input ${JSON.stringify(description ?? id)}`;
      this.#note(`Set ${variable} in toolcrib's environment to ${meaning}.`);
      return typeof usual === "string" && /^[^}]+$/.test(usual) ? `\${${variable}:-${usual}}` : `\${${variable}}`;
    });
  }

  #withoutSecrets(entry: JsonObject): JsonObject {
    const clean = (value: unknown, name: string | undefined, place: string) =>
      typeof value !== "string" && !(typeof value === "number" && name && isSecretName(name))
        ? value
        : withoutLiteralSecrets(String(value), name, (secret, own) => this.#secretVariable(secret, own, place));
    const cleanEach = (key: string, values: JsonObject) =>
      Object.fromEntries(
        Object.entries(values).map(([name, value]) => [
          name,
          key === "oauth" && !isSecretName(name) ? value : clean(value, name, `${key}.${name}`),
        ]),
      );
    const cleanArguments = (args: unknown[]) =>
      args.map((arg, i) => {
        const [, prefix = "", inline, value = arg] = /^(-*([\w-]+)=)(.*)$/s.exec(String(arg)) ?? [];
        const option = /^-+([\w-]+)$/.exec(String(args[i - 1]))?.[1];
        const cleaned = clean(value, inline ?? (String(arg).startsWith("--") ? undefined : option), `args[${i}]`);
        return prefix ? prefix + cleaned : cleaned;
      });
    return Object.fromEntries(
      Object.entries(entry).map(([key, value]) => {
        if (["env", "headers", "oauth"].includes(key) && isObject(value)) return [key, cleanEach(key, value)];
        if (key === "args" && Array.isArray(value)) return [key, cleanArguments(value)];
        return [key, key === "url" || key === "command" ? clean(value, undefined, key) : value];
      }),
    );
  }

  /** A variable keeps its own name. Other names say that they hold a secret, so that results are kept free of it. */
  #secretVariable(secret: string, name: string | undefined, place: string): string {
    const isOwnName = place === `env.${name}`;
    const described = name && name.toLowerCase() !== "authorization" ? `${this.name}_${name}` : `${this.name}_token`;
    const base = variableName(
      isOwnName ? name! : isSecretName(variableName(described)) ? described : `${described}_secret`,
    );
    let variable = base;
    for (let count = 2; (this.variables.get(variable) ?? secret) !== secret; count++) {
      variable = variableName(`${this.name}_${count}_${base}`);
    }
    this.variables.set(variable, secret);
    this.#note(`Set ${variable} in toolcrib's environment. It stands for a secret in ${place}, which was not copied.`);
    return `\${${variable}}`;
  }

  #note(sentence: string): void {
    if (!this.notes.includes(sentence)) this.notes.push(sentence);
  }

  #tableOf(entry: unknown): Source {
    return valueAt(objectSource({ servers: { [this.name]: entry } }), "servers")!;
  }

  #sourceOf(entry: unknown): Source {
    return valueAt(this.#tableOf(entry), this.name)!;
  }
}

/** Warns of a command that will not work as it stands. */
function notesOnCommand({ command, args, cwd = ".", env }: StdioServer, workspace: string): string[] {
  if (FETCHES_ITSELF.test([basename(command), ...args].join(" "))) {
    return [
      "It fetches packages as it starts, so they are not pinned, and net must list their registry. npx and uvx need neither.",
    ];
  }
  if (args.some((word) => /^mcp-remote(@|$)/.test(word))) {
    return [
      "mcp-remote cannot log in from a sandbox. Give the entry a url in place of its command, and use toolcrib login.",
    ];
  }
  try {
    if (![command, cwd, env.PATH].join().includes("${")) {
      locateProgram(command, resolve(workspace, cwd), workspace, env.PATH);
    }
    return [];
  } catch (error) {
    return [messageOf(error)];
  }
}

/** Windows needs `cmd /c` before `npx`. A confined server has its own home folder, so `~` must name the user's. */
function withPlainCommand(entry: JsonObject): JsonObject {
  if (typeof entry.command !== "string" || !Array.isArray(entry.args ?? [])) return entry;
  const words = [entry.command, ...entry.args as unknown[] ?? []];
  const hasShell = HAS_SH && /^cmd(\.exe)?$/i.test(entry.command) && words[1] === "/c";
  const inHome = (word: unknown) =>
    typeof word === "string" ? word.replace(/(?<=^(-[\w-]+=)?)~(?=\/|$)/, "$${HOME}") : word;
  const [command, ...args] = words.slice(hasShell ? 2 : 0).map(inHome);
  const env = isObject(entry.env) &&
    { env: Object.fromEntries(Object.entries(entry.env).map(([name, value]) => [name, inHome(value)])) };
  return { ...entry, command, args, ...env, cwd: inHome(entry.cwd) };
}

/** An empty `includeTools` offers no tool, so it stays. */
function withoutEmpty(entry: JsonObject): JsonObject {
  const isEmpty = (value: unknown) => value == null || (typeof value === "object" && Object.keys(value).length === 0);
  const stays = (key: string) => key === "includeTools" || key === "sandbox";
  return Object.fromEntries(Object.entries(entry).filter(([key, value]) => stays(key) || !isEmpty(value)));
}

function variableName(words: string): string {
  return words.replace(/(?<=[a-z])(?=[A-Z])/g, "_").replace(/\W+/g, "_").replace(/^(?=\d)|^$/, "_").toUpperCase();
}
