import type { JsonObject } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { type HttpTemplate, PLACEHOLDER, type ShellTemplate, type Template } from "../../core/manifest.ts";
import { messageOf } from "../../core/result.ts";
import { portOf } from "../../core/url.ts";
import { didYouMean } from "../../core/wording.ts";
import {
  defineShape,
  flag,
  ignored,
  jsonValue,
  list,
  located,
  oneOf,
  prose,
  section,
  table,
  text,
  wholeNumber,
} from "../../policy/shape.ts";
import { type Place, refuse, type Source, spelling } from "../../policy/source.ts";
import { readDataFile } from "../../policy/yaml_source.ts";
import type { compileCommand } from "./shell_script.ts";

const VERSION = 1;
const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] as const;

const isScalar = (value: unknown) => typeof value !== "object";
/** Whether a default suits a type. YAML reads `default: 5` as a number, which will do for text too. */
const FITS: Record<string, (value: unknown) => boolean> = {
  string: isScalar,
  path: isScalar,
  number: Number.isFinite,
  integer: Number.isInteger,
  boolean: (value) => typeof value === "boolean",
};

const param = section({
  name: text("a name", (name) => /^[A-Za-z_][\w-]*$/.test(name) ? undefined : 'Use A-Z, a-z, 0-9, "_" and "-".'),
  description: prose,
  required: flag,
  type: oneOf(["string", "number", "integer", "boolean", "path"]),
  default: defineShape(jsonValue.schema, (source) => jsonValue(source) ?? undefined),
  sensitive: flag,
});

const FORMAT = section({
  version: wholeNumber("versions", VERSION),
  name: text("a name"),
  description: prose,
  enabled: flag,
  kind: oneOf(["shell", "http"]),
  params: list(located(param)),
  command: located(prose),
  classification: oneOf(["READ", "WRITE", "DESTRUCTIVE"]),
  env: list(text("a variable's name")),
  url: located(text("a URL")),
  method: oneOf(METHODS),
  headers: table({ identity: (name) => name.toLowerCase() }, text("text")),
  bearer: text(
    "a variable's name",
    (name) => /^[A-Z_][A-Z\d_]*$/.test(name) ? undefined : "Name the variable that holds the token.",
  ),
  body: located(jsonValue),
  timeoutMs: wholeNumber("milliseconds", 2 ** 30),
  $schema: ignored,
});

type Compile = typeof compileCommand;
type Written = ReturnType<typeof FORMAT>;
type Param = ReturnType<typeof param> & { name: string };

/** A template file as a tool's definition; nothing if the file is other data. Throws with file and line. */
export async function readTemplate(file: string): Promise<{ definition: JsonObject; template: Template } | undefined> {
  const read = <T>(use: (written: Written, at: Place) => T) =>
    readDataFile(file, "template", (source) => {
      if (source.kind === "empty") refuse({ file }, "The file is empty.");
      return isTemplate(source) ? use(FORMAT(source), source.at) : undefined;
    });
  // The shell parser is loaded only for a file that needs it.
  const isShell = await read(({ kind }) => kind === "shell");
  const compile = isShell ? (await import("./shell_script.ts")).compileCommand : undefined;
  return await read((written, at) => toolOf(written, at, compile));
}

function isTemplate(source: Source): boolean {
  const keys = source.kind === "map" ? source.entries.map(({ key }) => spelling(key)) : [];
  return ["kind", "command", "params"].some((key) => keys.includes(key)) ||
    ["url", "description"].every((key) => keys.includes(key));
}

function toolOf(written: Written, at: Place, compile?: Compile): { definition: JsonObject; template: Template } {
  const { name, description, enabled, kind = refuse(at, 'It needs "kind: shell" or "kind: http".') } = written;
  const params = (written.params ?? []).map(({ value, at }, index, all): Param => {
    if (value.name === undefined) refuse(at, "A parameter needs a name.");
    if (all.findIndex((other) => other.value.name === value.name) < index) {
      refuse(at, `The parameter "${value.name}" is given twice.`);
    }
    const { name, type = "string", default: preset } = value;
    if (preset !== undefined && !FITS[type](preset)) {
      refuse(at, `The default of "${name}", ${JSON.stringify(preset)}, is not of its type, ${type}.`);
    }
    return value as Param;
  });
  const keysOfOtherKind = kind === "shell"
    ? ["url", "method", "headers", "bearer", "body"]
    : ["command", "classification", "env"];
  const foreign = keysOfOtherKind.find((key) => key in written);
  if (foreign) refuse(at, `"${foreign}" does not go with "kind: ${kind}".`);
  const { template, ...reach } = kind === "shell"
    ? shellTool(written, params, at, compile)
    : httpTool(written, params, at);
  const properties = params.map(({ name, description, type = "string", default: preset }) => {
    const typed = type === "path" ? { type: "string", format: "path" } : { type };
    return [name, {
      ...typed,
      description,
      default: typed.type === "string" && preset !== undefined ? String(preset) : preset,
    }];
  });
  const required = params.filter(isRequired).map(({ name }) => name);
  const inputSchema = {
    type: "object",
    properties: Object.fromEntries(properties),
    required,
    additionalProperties: false,
  };
  const sensitive = params.filter((param) => param.sensitive).map(({ name }) => name);
  return {
    template,
    definition: JSON.parse(JSON.stringify({ name, description, enabled, inputSchema, sensitive, ...reach })),
  };
}

function isRequired(param: Param): boolean {
  return param.required ?? param.default === undefined;
}

function shellTool(
  { command, classification = "DESTRUCTIVE", env, timeoutMs = LIMITS.commandMs }: Written,
  params: Param[],
  whole: Place,
  compile?: Compile,
) {
  if (!compile) refuse(whole, "The file changed while it was read.");
  const { value, at } = command ?? refuse(whole, 'It needs a "command".');
  const named = Array.from(value.matchAll(PLACEHOLDER)).filter(([, dollar]) => !dollar).map(([, , name]) => name);
  const unused = params.find(({ name }) => !value.includes(`{${name}}`));
  if (unused) refuse(at, `The command has no {${unused.name}}.${didYouMean(unused.name, named)}`);
  let compiled: ReturnType<Compile>;
  try {
    compiled = compile(
      value,
      params.map((param) => ({
        name: param.name,
        type: param.type ?? "string",
        mayBeAbsent: !isRequired(param) && param.default === undefined,
      })),
    );
  } catch (error) {
    refuse(at, `In the command: ${messageOf(error)}`);
  }
  const template: ShellTemplate = {
    kind: "shell",
    ...compiled,
    params: params.map(({ name }) => name),
    paths: params.filter(({ type }) => type === "path").map(({ name }) => name),
    timeoutMs,
  };
  const outputSchema = resultOf({ status: "number", stdout: "string", stderr: "string" }, {
    hint: "string",
    job: "string",
  });
  // A READ or WRITE tool gets git's folder and its marks in the index only if it declares git.
  const declaresGit = classification !== "DESTRUCTIVE" && /\bgit\b/.test(value);
  return {
    template,
    classification,
    permissions: { run: declaresGit ? ["sh", "git"] : ["sh"], env },
    limits: { timeoutMs: timeoutMs + 5_000 },
    outputSchema,
  };
}

function httpTool(
  { url, method = "GET", headers: own = [], bearer, body, timeoutMs }: Written,
  declared: Param[],
  whole: Place,
) {
  const { value, at } = url ?? refuse(whole, 'It needs a "url".');
  const headers = bearer ? [...own, { name: "Authorization", value: `Bearer \${${bearer}}`, at }] : own;
  for (const { name, value, at } of headers) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) refuse(at, `${JSON.stringify(name)} cannot be a header's name.`);
    if (/[\0\r\n]|[^\0-\xff]/u.test(value.trim())) {
      refuse(at, `The header ${name} must be one line of Latin-1 text. Other text can come from a parameter.`);
    }
  }
  const [, authority] = /^https?:\/\/([^/?#\\]*)/i.exec(value) ??
    refuse(at, "The url must start with http:// or https://.");
  if (authority.includes("{")) refuse(at, 'A placeholder cannot be part of the host. Put it after a "/" or a "?".');
  if (authority.includes("@")) refuse(at, "The url cannot hold a user name. Use an Authorization header.");
  const origin = URL.parse(value) ?? refuse(at, `${JSON.stringify(value)} is not a URL.`);
  if (body && (method === "GET" || method === "HEAD")) {
    refuse(body.at, `A ${method} request has no body. Give a method such as POST.`);
  }
  const params = declared.map(({ name }) => name);
  const texts: [string, Place][] = [[value, at], ...headers.map(({ value, at }): [string, Place] => [value, at])];
  if (body) texts.push([JSON.stringify(body.value), body.at]);
  const found = texts.flatMap(([text, at]) =>
    Array.from(text.matchAll(PLACEHOLDER), ([, dollar, name]) => ({ dollar, name, at }))
  );
  for (const { dollar, name, at } of found) {
    if (dollar && params.includes(name)) refuse(at, `Write {${name}} for the parameter. With a "$" it names a secret.`);
    // In a body, braces may be the service's own syntax, as in GraphQL.
    if (!dollar && !params.includes(name) && at !== body?.at) {
      refuse(at, `{${name}} is not among the params.${didYouMean(name, params)}`);
    }
  }
  const unused = params.find((name) => !found.some((one) => one.name === name));
  if (unused) refuse(whole, `Nothing uses {${unused}}. Put it in the url, a header or the body.`);
  const template: HttpTemplate = {
    kind: "http",
    method,
    url: value,
    headers: Object.fromEntries(headers.map(({ name, value }) => [name, value])),
    body: body?.value,
    params,
  };
  const net = [`${origin.hostname}:${portOf(origin)}`];
  const env = [...new Set(found.filter(({ dollar }) => dollar).map(({ name }) => name))];
  const outputSchema = resultOf({ status: "number", contentType: "string", bytes: "number", truncated: "boolean" }, {
    body: "string",
  });
  return {
    template,
    classification: "EXTERNAL",
    category: "web_operations",
    permissions: { net, env },
    limits: { timeoutMs },
    outputSchema,
  };
}

function resultOf(required: Record<string, string>, optional: Record<string, string>): JsonObject {
  const properties = Object.entries({ ...required, ...optional }).map(([name, type]) => [name, { type }]);
  return { type: "object", properties: Object.fromEntries(properties), required: Object.keys(required) };
}
