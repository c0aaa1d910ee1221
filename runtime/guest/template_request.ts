import { isObject, type JsonObject, own } from "../core/json.ts";
import { type HttpTemplate, PLACEHOLDER } from "../core/manifest.ts";
import { ToolError } from "../core/result.ts";

type Encode = (value: unknown, offset: number) => string;

/** Fills in an HTTP template, in one pass, encoding each value for the place where it stands. */
export function requestOf(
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
  /** The parameter that is all of `text`, if one is. */
  const sole = (text: unknown) => params.find((name) => text === `{${name}}`);
  const isLeftOut = (text: unknown) => sole(text) !== undefined && own(args, sole(text)!) === undefined;
  const fillPairs = (pairs: string) =>
    fill(pairs.split("&").filter((pair) => !isLeftOut(pair.replace(/^[^=]*=/, ""))).join("&"), inUrl);
  const fillData = (data: unknown): unknown => {
    if (typeof data === "string") return sole(data) ? own(args, sole(data)!) : fill(data, plain);
    if (Array.isArray(data)) return data.filter((item) => !isLeftOut(item)).map(fillData);
    return isObject(data) ? Object.fromEntries(Object.entries(data).map(([key, item]) => [key, fillData(item)])) : data;
  };

  const [, address, query = ""] = /^([^?#]*)(?:\?([^#]*))?/.exec(url)!;
  const path = fill(address, inUrl);
  if (/\/(\.|%2e){1,2}(\/|$)/i.test(path)) throw invalid('A value in the path cannot be "." or "..".');
  const sent = new Headers();
  for (const [name, value] of Object.entries(headers)) if (!isLeftOut(value)) sent.set(name, fill(value, inHeader));
  const request = { url: fillPairs(query) ? `${path}?${fillPairs(query)}` : path, method, headers: sent };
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
  return {
    ...request,
    body: fill(body, type.includes("json") ? inJson(body) : /xml|html/.test(type) ? inMarkup : plain),
  };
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
