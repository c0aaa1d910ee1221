// Each MCP client spells a server's entry in its own way. This rewrites those spellings in the policy's, before the
// entry is validated. A key that toolcrib cannot honour, and that would change what runs, is refused with its cause.
import { type Entry, keyPath, type Place, refuse, type Source, spelling, valueAt } from "./source.ts";

/** What one of a client's keys becomes. `entry` is the whole entry, as it was written. */
type Rewrite = (value: Source, entry: Source) => Record<string, Source | undefined>;

/** Labels, start-up settings, and approvals in the client, for which the policy has its own keys. */
const IGNORED = [
  ...[
    "name",
    "description",
    "icon",
    "comment",
    "$comment",
    "gallery",
    "version",
    "dev",
    "source",
    "settings",
    "remote",
  ],
  ...["required", "startup_timeout_sec", "startup_timeout_ms", "alwaysLoad", "supports_parallel_tool_calls"],
  ...["trust", "autoApprove", "alwaysAllow", "default_tools_approval_mode", "oauth_resource"],
];

const UNSUPPORTED: Record<string, string> = {
  envFile: 'toolcrib reads no such file. Name each variable under env, as in NAME: "${NAME}".',
  headersHelper: 'toolcrib runs no program for headers. Give them under headers, or use "toolcrib login".',
  bearer_token: 'Tools can read a policy. Write headers: { Authorization: "Bearer ${TOKEN}" }.',
  authProviderType: 'toolcrib has no such login. Give a token under headers, or use "toolcrib login".',
  tcp: "toolcrib does not speak that transport. Give a command or a url.",
};

const TYPES: Record<string, string> = { local: "stdio", remote: "http" };
const OAUTH_KEYS: Record<string, string> = { scope: "scopes" };
/** Gemini CLI's. toolcrib finds these from the server's metadata. */
const IGNORED_OAUTH_KEYS = ["enabled", "authorizationurl", "tokenurl", "registrationurl"];
/** These mark an entry of Cline or its kin, whose `timeout` is in seconds. */
const CLINE_KEYS = ["autoApprove", "alwaysAllow", "transportType"];

const to = (key: string): Rewrite => (value) => ({ [key]: value });
const isOff = (value: Source | undefined) => value?.kind === "scalar" && value.value === false;

const REWRITES: Record<string, Rewrite> = {
  ...Object.fromEntries(IGNORED.map((key) => [key, () => ({})])),
  type: transportOf,
  transport: transportOf,
  transportType: transportOf,
  command: commandOf,
  env: (value) => ({ env: mapValues(value, (one) => one.kind === "empty" ? undefined : one) }),
  environment: to("env"),
  env_vars: (value) => ({ env: forwarded(value) }),
  httpUrl: to("url"),
  serverUrl: (value, entry) => ({ url: value, ...!valueAt(entry, "type") && { type: typeOfUrl(value) } }),
  http_headers: to("headers"),
  env_http_headers: (value) => ({ headers: mapValues(value, (name) => variable(name)) }),
  bearer_token_env_var: (value) => ({ headers: map(value.at, { Authorization: variable(value, "Bearer ") }) }),
  enabled: (value) => ({ disabled: value.kind === "scalar" && isOff(value) ? scalar(value.at, true) : undefined }),
  timeout: timeoutOf,
  tool_timeout_sec: (value) => ({ timeoutMs: inMilliseconds(value) }),
  enabled_tools: to("includeTools"),
  disabledTools: to("excludeTools"),
  tools: toolsOf,
  oauth: oauthOf,
  auth: oauthOf,
  scopes: (value) => ({ oauth: map(value.at, { scopes: value }) }),
  sandboxEnabled: (value, entry) => ({
    sandbox: isOff(value) || valueAt(entry, "sandbox") ? undefined : fromEditorSandbox(map(value.at, {})),
  }),
  sandbox: (value, entry) => {
    const [filesystem, network] = ["filesystem", "network"].map((key) => valueAt(value, key));
    if (network && network.kind !== "map") refuse(network.at, `${network.at.path} is called net here. Rename it.`);
    if (filesystem?.kind !== "map" && !network) return { sandbox: value };
    return { sandbox: isOff(valueAt(entry, "sandboxEnabled")) ? undefined : fromEditorSandbox(value) };
  },
};

/** `source` in the policy's own keys. What it does not know, it leaves for validation to report. */
export function fromClientEntry(source: Source): Source {
  if (source.kind !== "map") return source;
  refuseIfWrapper(source);
  const entries: Entry[] = [];
  for (const written of source.entries) {
    const cause = lookUp(UNSUPPORTED, written.key);
    if (cause) refuse(written.at, `${written.at.path} does not work here. ${cause}`);
    const rewrite = lookUp(REWRITES, written.key) ?? to(written.key);
    for (const [key, value] of Object.entries(rewrite(written.value, source))) {
      if (value) entries.push({ key, at: written.at, value });
    }
  }
  const rewritten: Source = { ...source, entries: joinMappings(entries) };
  if (valueAt(source, "settings") && !["command", "url"].some((key) => valueAt(rewritten, key))) {
    refuse(source.at, `${source.at.path} is started by an extension of Zed. Give the command that it runs.`);
  }
  return isOfOpencode(source)
    ? mapTexts(rewritten, (text) => text.replace(OPENCODE_VARIABLE, inDollarForm))
    : rewritten;
}

/** Copies `source` with each text changed. */
export function mapTexts(source: Source, change: (text: string, at: Place) => string): Source {
  if (source.kind === "list") return { ...source, items: source.items.map((item) => mapTexts(item, change)) };
  if (source.kind === "map") return mapValues(source, (value) => mapTexts(value, change));
  if (source.kind === "empty") return source;
  const text = change(source.text, source.at);
  return text === source.text ? source : scalar(source.at, text);
}

const OPENCODE_VARIABLE = /(?<!\$)\{(env|file):([^}]*)\}/g;

function inDollarForm(_whole: string, kind: string, name: string): string {
  return kind === "env" ? `\${${name}}` : `\${file:${name}}`;
}

function isOfOpencode(entry: Source): boolean {
  const type = valueAt(entry, "type");
  return valueAt(entry, "command")?.kind === "list" || (type?.kind === "scalar" && type.text === "remote");
}

function refuseIfWrapper(source: Source & { kind: "map" }): void {
  const isEntry = ({ key, value }: Entry) =>
    !lookUp(REWRITES, key) && key !== "headers" && ["command", "url"].some((one) => valueAt(value, one));
  if (!source.entries.some(isEntry)) return;
  refuse(source.at, `${source.at.path} holds whole entries. Remove this key, and put each directly under servers.`);
}

function transportOf(value: Source, entry: Source): ReturnType<Rewrite> {
  if (value.kind !== "scalar" || !Object.hasOwn(TYPES, value.text)) return { type: value };
  const url = valueAt(entry, "url");
  return { type: (url && typeOfUrl(url)) ?? scalar(value.at, TYPES[value.text]) };
}

/** These clients try both transports, and the older one is served at `/sse` by custom. */
export function typeOfUrl(url: Source): Source | undefined {
  return url.kind === "scalar" && /\/sse\/?(\?|$)/.test(url.text) ? scalar(url.at, "sse") : undefined;
}

/** opencode writes a list, Zed a mapping, and Cursor takes a whole command line. */
function commandOf(value: Source, entry: Source): ReturnType<Rewrite> {
  const { at } = value;
  if (value.kind === "map") return Object.fromEntries(value.entries.map(({ key, value }) => [zedKey(key), value]));
  if (value.kind === "list" && value.items.length > 0) {
    return { command: value.items[0], args: { kind: "list", at, items: value.items.slice(1) } };
  }
  const isLine = value.kind === "scalar" && /^[\w.-]+ [^$|&;<>\\]*$/.test(value.text) && !valueAt(entry, "args");
  if (!isLine) return { command: value };
  const words = value.text.match(/(?:"[^"]*"|'[^']*'|\S)+/g)!.map((word) =>
    word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2")
  );
  return commandOf({ kind: "list", at, items: words.map((word) => scalar(at, word)) }, entry);
}

function zedKey(key: string): string {
  return key === "path" ? "command" : key;
}

/** opencode's is for the start. Under a second is no use as a limit, so such a number means seconds. */
function timeoutOf(value: Source, entry: Source): ReturnType<Rewrite> {
  if (isOfOpencode(entry) || value.kind === "empty") return {};
  const isInSeconds = (value.kind === "scalar" && Number(value.text) < 1000) ||
    CLINE_KEYS.some((key) => valueAt(entry, key));
  return { timeoutMs: isInSeconds ? inMilliseconds(value) : value };
}

function inMilliseconds(seconds: Source): Source {
  const isNumber = seconds.kind === "scalar" && Number(seconds.text) > 0;
  return isNumber ? scalar(seconds.at, Math.ceil(Number(seconds.text) * 1000)) : seconds;
}

/** Copilot lists the tools to offer, and Codex has a mapping of settings for each. The policy gives classes. */
function toolsOf(value: Source): ReturnType<Rewrite> {
  if (value.kind === "list" && value.items.length > 0) return { includeTools: value };
  const classes = mapValues(value, (one) => one.kind === "map" && valueAt(one, "approval_mode") ? undefined : one);
  return { tools: classes.kind === "map" && classes.entries.length === 0 ? undefined : classes };
}

function oauthOf(value: Source): ReturnType<Rewrite> {
  if (value.kind === "scalar" && typeof value.value === "boolean") return {};
  if (value.kind !== "map") return { oauth: value };
  const entries = value.entries.filter(({ key }) => !IGNORED_OAUTH_KEYS.includes(spelling(key)))
    .map((entry) => ({ ...entry, key: lookUp(OAUTH_KEYS, entry.key) ?? entry.key }));
  return { oauth: { ...value, entries } };
}

/** VS Code's sandbox lets a server read, and lists where it may write and connect. */
function fromEditorSandbox(sandbox: Source): Source {
  const parts = sandbox.kind === "map" ? sandbox.entries : [];
  const settings = parts.flatMap((part) => part.value.kind === "map" ? part.value.entries : [part]);
  const keys = { allowWrite: "write", allowedDomains: "net" };
  const grants = settings.filter(({ value }) => value.kind !== "list" || value.items.length > 0).map((setting) => {
    const key = lookUp(keys, setting.key);
    if (key) return [key, setting.value] as const;
    refuse(setting.at, `${setting.at.path} does not work here. Grant only what it needs, or use the policy's protect.`);
  });
  return map(sandbox.at, { workspace: scalar(sandbox.at, "read"), ...Object.fromEntries(grants) });
}

/** Codex passes on these variables where they are set. */
function forwarded(names: Source): Source {
  if (names.kind !== "list") refuse(names.at, `${names.at.path} must be a list of variables' names.`);
  const entries = names.items.map((item) => valueAt(item, "name") ?? item).map((name) => {
    const key = name.kind === "scalar" ? name.text : "";
    return { key, at: name.at, value: variable(name, "", ":-") };
  });
  return { kind: "map", at: names.at, entries };
}

/** Its error does not quote the value that it found, because the likely mistake is to type the secret itself. */
function variable(name: Source, before = "", fallback = ""): Source {
  if (name.kind === "scalar" && /^[A-Za-z_]\w*$/.test(name.text)) {
    return scalar(name.at, `${before}\${${name.text}${fallback}}`);
  }
  refuse(name.at, `${name.at.path} must be the name of a variable, and never its value.`);
}

/** Several of a client's keys may add to one mapping, such as `headers`. One that is written twice stays an error. */
function joinMappings(entries: Entry[]): Entry[] {
  const joined: Entry[] = [];
  for (const entry of entries) {
    const first = joined.find(({ key, at }) => key === entry.key && at.path !== entry.at.path);
    if (first?.value.kind !== "map" || entry.value.kind !== "map") joined.push(entry);
    else first.value = { ...first.value, entries: [...first.value.entries, ...entry.value.entries] };
  }
  return joined;
}

function mapValues(source: Source, change: (value: Source) => Source | undefined): Source {
  if (source.kind !== "map") return source;
  const entries = source.entries.flatMap((entry) => {
    const value = change(entry.value);
    return value ? [{ ...entry, value }] : [];
  });
  return { ...source, entries };
}

function lookUp<T>(table: Record<string, T>, key: string): T | undefined {
  return Object.entries(table).find(([known]) => spelling(known) === spelling(key))?.[1];
}

function map(at: Place, values: Record<string, Source>): Source {
  const entries = Object.entries(values).map(([key, value]) => ({
    key,
    at: { ...at, path: keyPath(at.path, key) },
    value,
  }));
  return { kind: "map", at, entries };
}

function scalar(at: Place, value: string | number | boolean): Source {
  return { kind: "scalar", at, value, text: String(value) };
}
