// Finds the servers in a client's configuration file.
import JSON5 from "json5";
import { parse as parseToml, TomlError } from "smol-toml";
import { decodeText } from "../../core/files/encoding.ts";
import { isObject, isStringList, type JsonObject, own } from "../../core/json.ts";
import { messageOf } from "../../core/result.ts";
import { refuse } from "../../policy/source.ts";

export interface ClientConfig {
  /** The entries as they are written, by the client's names for them. */
  entries: JsonObject;
  /** The names of those that a setting elsewhere in the file switches off. */
  disabled: string[];
  /** VS Code's `inputs`, by id. */
  inputs: Record<string, JsonObject>;
  /** Whether `$NAME` stands for a variable, as in Gemini CLI. */
  hasBareVariables: boolean;
}

const MAX_BYTES = 64 * 2 ** 20;
const SERVER_KEYS = ["mcpServers", "mcp_servers", "context_servers", "servers", "mcp"];
const STARTS = ["command", "url", "serverUrl", "httpUrl"];

/** Claude Code keeps each project's servers under that project's path, so those of `workspace` count too. */
export function readClientConfig(file: string, workspace: string): ClientConfig {
  const data = parse(file, textOf(file));
  const [mcp, project] = [objectAt(data, "mcp"), objectAt(objectAt(data, "projects"), workspace)];
  const entries = { ...entriesIn(data), ...objectAt(project, "mcpServers") };
  if (Object.keys(entries).length === 0) {
    const others = Object.entries(objectAt(data, "projects"))
      .filter(([, one]) => Object.keys(objectAt(one, "mcpServers")).length > 0).map(([path]) => path);
    const hint = others.length > 0 ? ` It has some for ${others.join(", ")}: run the import there.` : "";
    refuse({ file }, `It has no servers under ${SERVER_KEYS.join(", ")}.${hint}`);
  }
  const names = (list: unknown) => isStringList(list) ? list : [];
  const unlisted = Object.keys(entries).filter((name) => isStringList(mcp.allowed) && !mcp.allowed.includes(name));
  const inputs = [data.inputs, mcp.inputs].flat().filter(isObject);
  return {
    entries,
    disabled: [...names(mcp.excluded), ...names(project.disabledMcpServers), ...unlisted],
    inputs: Object.fromEntries(inputs.map((input) => [String(input.id), input])),
    hasBareVariables: /(^|[\\/])\.gemini[\\/]|settings\.json$/.test(file) && "mcpServers" in data,
  };
}

function entriesIn(data: JsonObject): JsonObject {
  const isEntry = (value: unknown) => isObject(value) && STARTS.some((key) => key in value);
  const onlyEntries = (holder: JsonObject) => Object.entries(holder).filter(([, value]) => isEntry(value));
  // `mcp` holds opencode's entries, Gemini CLI's other settings, or one more level with `servers`.
  const mcp = objectAt(data, "mcp");
  const named = [
    ...SERVER_KEYS.filter((key) => key !== "mcp").flatMap((key) => Object.entries(objectAt(data, key))),
    ...onlyEntries(mcp),
    ...isEntry(mcp.servers) ? [] : Object.entries(objectAt(mcp, "servers")),
  ];
  return Object.fromEntries(named.length > 0 ? named : onlyEntries(data));
}

function textOf(file: string): string {
  try {
    const { isDirectory, size } = Deno.statSync(file);
    if (isDirectory || size > MAX_BYTES) throw new Error(isDirectory ? "It is a folder." : "It is too large.");
    return decodeText(Deno.readFileSync(file));
  } catch (error) {
    refuse({ file }, error instanceof Deno.errors.NotFound ? "There is no such file." : messageOf(error));
  }
}

/** An error gives the line and never quotes it, since it may hold a token. */
function parse(file: string, text: string): JsonObject {
  const bad = text.search(/[\0\ufffd]/);
  if (bad >= 0) refuse({ file, line: text.slice(0, bad).split("\n").length }, "This line is not UTF-8 text.");
  const isToml = /\.toml$/i.test(file) || (!/\.json[c5]?$/i.test(file) && /^\s*\[mcp_servers\b/m.test(text));
  let data: unknown;
  try {
    data = isToml ? parseToml(text) : JSON5.parse(text.trim() === "" ? "{}" : text);
  } catch (error) {
    const line = error instanceof TomlError ? error.line : (error as { lineNumber?: number }).lineNumber;
    const cause = messageOf(error).split("\n")[0].replace(/^(JSON5|Invalid TOML document): | at \d+:\d+$/g, "");
    refuse({ file, line }, `This is not valid ${isToml ? "TOML" : "JSON"}: ${cause}.`);
  }
  return isObject(data) ? data : {};
}

function objectAt(holder: unknown, key: string): JsonObject {
  const value = isObject(holder) ? own(holder, key) : undefined;
  return isObject(value) ? value : {};
}
