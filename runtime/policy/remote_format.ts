// The parts of a policy that concern other programs: who may call over HTTP, and which servers are mounted.
import { CLASSIFICATIONS } from "../core/manifest.ts";
import type { Server } from "./policy.ts";
import {
  flag,
  list,
  located,
  mismatch,
  type Named,
  type Names,
  oneOf,
  section,
  type Shape,
  table,
  text,
} from "./shape.ts";
import { refuse } from "./source.ts";

const NAMES: Names = {
  identity: (name) => name.toLowerCase(),
  problem: (name) => /^[A-Za-z0-9][\w-]{0,31}$/.test(name) ? undefined : 'Use up to 32 letters, digits, "_" and "-".',
};

/** Its refusals quote nothing, since the likely slip is to type the token itself. */
const token: Shape<{ variable: string; feature: Named<string> }> = (source) => {
  const wrong = () =>
    refuse(
      source.at,
      `${source.at.path} must be { env: VARIABLE, feature: NAME }. A token's value never goes in a policy.`,
    );
  const variable: Shape<string> = (item) =>
    item.kind === "scalar" && /^[A-Z_][A-Z\d_]*$/.test(item.text) ? item.text : wrong();
  const { env, feature } = source.kind === "map"
    ? section({ env: variable, feature: located(text("a feature's name")) })(source)
    : wrong();
  return env && feature ? { variable: env, feature: { ...feature, name: feature.value } } : wrong();
};

export const tokens = table(NAMES, token);

const word: Shape<string> = (source) => source.kind === "scalar" ? source.text : mismatch(source, "text");
const words = table({ identity: (name) => name }, word);
const classification = oneOf(CLASSIFICATIONS);

const written = section({
  type: oneOf(["stdio", "http", "sse"], { "streamable-http": "http" }),
  command: text("a program"),
  args: list(word),
  env: words,
  cwd: text("a folder"),
  url: text("a URL", (url) => /^(https?:\/\/|\$\{)/i.test(url) ? undefined : "Start it with http:// or https://."),
  headers: words,
  plugin: text("a plugin's name"),
  disabled: flag,
  classification,
  tools: table({ identity: (name) => name }, classification),
});

const server: Shape<Omit<Server, "name"> | undefined> = (source) => {
  const {
    type,
    command,
    args = [],
    env = [],
    cwd,
    url,
    headers = [],
    disabled,
    plugin,
    classification = "EXTERNAL",
    tools = [],
  } = written(source);
  const record = (entries: Named<string>[]) => Object.fromEntries(entries.map(({ name, value }) => [name, value]));
  const classes = {
    classification,
    classified: tools.map(({ name, value }): Server["classified"][number] => [name, value]),
  };
  if (plugin !== undefined && (command ?? url) === undefined) {
    return disabled ? undefined : { ...classes, plugin, transport: "stdio" };
  }
  if (
    (command === undefined) === (url === undefined) ||
    (type !== undefined && (type === "stdio") !== (url === undefined))
  ) {
    refuse(source.at, `${source.at.path} needs one of a command, for stdio, a url, for HTTP, and a plugin.`);
  }
  const reach = url === undefined
    ? { transport: "stdio", command, args, env: record(env), cwd } as const
    : { transport: type ?? "http", url, headers: record(headers) };
  return disabled ? undefined : { ...classes, ...reach };
};

export const servers = table(NAMES, server);
