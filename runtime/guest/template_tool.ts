// Runs a template tool: it fills the arguments into a shell command or an HTTP request, where they can only be data.
import { isObject, type JsonObject, own } from "../core/json.ts";
import {
  type HttpTemplate,
  PLACEHOLDER,
  type ShellTemplate,
  type Template,
  type ValueCheck,
  variableOf,
} from "../core/manifest.ts";
import { ToolError } from "../core/result.ts";
import { withDefaults } from "../core/schema/branches.ts";
import type { Output, ToolContext } from "../sdk/context.ts";
import { readBody } from "../sdk/read_body.ts";
import { runShell } from "../sdk/run_shell.ts";

const BODY_BYTES = 40_000;

/** The definition that runs a template. The host has checked the arguments against `inputSchema`. */
export function templateTool(template: Template, inputSchema: JsonObject): JsonObject {
  return {
    async execute(given: JsonObject, { signal, output }: ToolContext) {
      const args = withDefaults(inputSchema, given) as JsonObject;
      if (template.kind === "shell") {
        return await runShellTemplate(template, args, withDefaults(inputSchema, {}) as JsonObject, output);
      }
      const { url, ...init } = requestOf(template, args, (name) => Deno.env.get(name));
      const response = await fetch(url, { ...init, signal });
      const { text, ...about } = await readBody(response, BODY_BYTES);
      return { status: response.status, ...about, body: text };
    },
  };
}

/** The values are passed as arguments and assigned to variables, so the shell never parses them as code. */
function runShellTemplate(template: ShellTemplate, args: JsonObject, defaults: JsonObject, output: Output) {
  const values = shellValuesOf(template, args, defaults);
  const given = template.params.filter((name) => values.has(name));
  const assignments = given.map((name, at) => `${variableOf(template.params.indexOf(name))}=\${${at + 1}}; `);
  return runShell(`${assignments.join("")}set --; ${template.script}`, {
    args: given.map((name) => values.get(name)!),
    timeoutMs: template.timeoutMs,
    output,
  });
}

const RULES: Record<ValueCheck["rule"], { refused: RegExp; why(program: string): string }> = {
  noDash: {
    refused: /^-/,
    why: (program) =>
      `cannot start with "-", because ${program} could read it as an option. ` +
      'Give another value, or put "--" before the placeholder in the template.',
  },
  noDashInName: {
    refused: /(^|\/)-[^/]*\/*$/,
    why: (program) => `cannot end in a name that starts with "-", because ${program} would make an option of it.`,
  },
  noEchoOption: {
    refused: /^-[neE]*$/,
    why: () => "would be read as an option by echo. Give another value, or use printf in the template.",
  },
  notEmpty: {
    refused: /^$/,
    why: (program) => `cannot be empty, because ${program} could then read what follows it as an option.`,
  },
  plainNumber: {
    refused: /\de/,
    why: (program) => `is too large or too small to be written without an exponent, which ${program} would misread.`,
  },
  noAssignment: {
    refused: /=/,
    why: (program) => `cannot hold "=", because ${program} would read it as an assignment and evaluate it.`,
  },
  noPerlOpen: {
    refused: /^\s*(\||\+?[<>])|\|\s*$/,
    why: () => 'cannot start with "|", "<" or ">", or end with "|", because perl could run it or write to it.',
  },
};

/** The text that the command gets for each parameter that has a value. Throws if a program could take one for code. */
function shellValuesOf(
  { params, paths, checks }: ShellTemplate,
  args: JsonObject,
  defaults: JsonObject,
): Map<string, string> {
  const values = new Map<string, string>();
  for (const name of params) {
    if (own(args, name) === undefined) continue;
    const text = String(own(args, name));
    values.set(name, paths.includes(name) && text.startsWith("-") ? `./${text}` : text);
  }
  for (const { param, program, rule } of checks) {
    // A default that is an option was written by the template's author, like the rest of the command.
    const isDefault = values.has(param) && own(args, param) === own(defaults, param);
    if (isDefault && rule === "noDash") continue;
    const { refused, why } = RULES[rule];
    if (refused.test(values.get(param) ?? "")) throw new ToolError(`"${param}" ${why(program)}`, "INVALID_INPUT");
  }
  return values;
}

type Encode = (value: unknown, offset: number) => string;

/** Fills in an HTTP template, in one pass, encoding each value for the place where it stands. */
function requestOf(
  { method, url, headers, body, params }: HttpTemplate,
  args: JsonObject,
  secret: (name: string) => string | undefined,
): { url: string; method: string; headers: Headers; body?: string } {
  const broken = params.find((name) => !String(own(args, name)).isWellFormed());
  if (broken) throw invalid(`"${broken}" holds half of a character. Complete it or leave it out.`);
  const fill = (text: string, encode: Encode) =>
    text.replace(PLACEHOLDER, (whole, dollar: string, name: string, offset: number) => {
      if (!dollar) return params.includes(name) ? encode(own(args, name), offset) : whole;
      return encode(secret(name) ?? missingSecret(name), offset);
    });
  /** The name of the parameter, if `text` is just one placeholder. */
  const soleParameter = (text: unknown) => params.find((name) => text === `{${name}}`);
  const isLeftOut = (text: unknown) =>
    soleParameter(text) !== undefined && own(args, soleParameter(text)!) === undefined;
  const fillPairs = (pairs: string) => {
    const kept = pairs.split("&").filter((pair) => !isLeftOut(pair.replace(/^[^=]*=/, "")));
    return fill(kept.join("&"), inUrl);
  };
  const fillData = (data: unknown): unknown => {
    if (typeof data === "string") return soleParameter(data) ? own(args, soleParameter(data)!) : fill(data, plain);
    if (Array.isArray(data)) return data.filter((item) => !isLeftOut(item)).map(fillData);
    return isObject(data) ? Object.fromEntries(Object.entries(data).map(([key, item]) => [key, fillData(item)])) : data;
  };

  const [, address, query = ""] = /^([^?#]*)(?:\?([^#]*))?/.exec(url)!;
  const path = fill(address, inUrl);
  if (/\/(\.|%2e){1,2}(\/|$)/i.test(path)) throw invalid('A value in the path cannot be "." or "..".');
  const sent = new Headers();
  for (const [name, value] of Object.entries(headers)) if (!isLeftOut(value)) sent.set(name, fill(value, inHeader));
  const search = fillPairs(query);
  const request = { url: search ? `${path}?${search}` : path, method, headers: sent };
  if (body === undefined || body === null) return request;

  const isJson = typeof body !== "string" || /^\s*(\{\s*"|\[)/.test(body);
  if (!sent.has("content-type")) sent.set("content-type", isJson ? "application/json" : "text/plain; charset=utf-8");
  const type = sent.get("content-type")!.toLowerCase();
  const isForm = type.includes("x-www-form-urlencoded");
  if (typeof body !== "string") {
    const data = fillData(body);
    return { ...request, body: isForm ? formOf(data as JsonObject) : JSON.stringify(data) };
  }
  if (isForm) return { ...request, body: fillPairs(body.trimEnd()) };
  if (type.includes("json")) return { ...request, body: fill(body, inJson(body)) };
  return { ...request, body: fill(body, /xml|html/.test(type) ? inMarkup : plain) };
}

/** A list repeats its key, and a mapping goes as JSON. */
function formOf(data: JsonObject): string {
  const pairs = Object.entries(data).flatMap(([key, value]) =>
    [value].flat().filter((item) => item !== undefined).map((item) => [
      key,
      typeof item === "object" && item !== null ? JSON.stringify(item) : plain(item),
    ])
  );
  return String(new URLSearchParams(pairs));
}

function plain(value: unknown): string {
  return String(value ?? "");
}

function inUrl(value: unknown): string {
  return encodeURIComponent(plain(value));
}

function inMarkup(value: unknown): string {
  return plain(value).replace(/[<>&"'\r]/g, (char) => `&#${char.charCodeAt(0)};`);
}

/** A header's value is bytes, so text goes as UTF-8. */
function inHeader(value: unknown): string {
  if (/[^\P{Cc}\t]/u.test(plain(value))) {
    throw invalid("A value in a header cannot hold a line break or a control character.");
  }
  return Array.from(new TextEncoder().encode(plain(value)), (byte) => String.fromCharCode(byte)).join("");
}

function inJson(template: string): Encode {
  return (value, offset) => {
    const isInString = template.slice(0, offset).replace(/\\./gs, "").split('"').length % 2 === 0;
    return isInString ? JSON.stringify(plain(value)).slice(1, -1) : JSON.stringify(value ?? null);
  };
}

function invalid(message: string): ToolError {
  return new ToolError(message, "INVALID_INPUT");
}

function missingSecret(name: string): never {
  throw new ToolError(
    `The tool needs ${name}: set that variable, and give it to the tool in the policy's secrets.`,
    "NOT_PERMITTED",
  );
}
