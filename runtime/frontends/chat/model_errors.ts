import { ToolError } from "../../core/result.ts";
import type { Endpoint } from "./endpoint.ts";
import { errorTextOf, type WireError } from "./wire.ts";

// What can go wrong with a model's server, in plain words.

const NO_TOOLS =
  /(not|n't) support (tool|function)|(tool|function)[\w ']{0,30} (not |un)supported|tool.choice|--jinja/i;
const NO_MODEL = /model.{0,200}(not.found|not exist)|(unknown|invalid|no such) model/i;

export function unreachable(endpoint: Endpoint, error: unknown): ToolError {
  const detail = error instanceof Error ? `${error.message} ${error.cause ?? ""}` : "";
  const advice = /certificate/i.test(detail)
    ? "Its TLS certificate is not trusted."
    : endpoint.api === "ollama"
    ? `Start it with "ollama serve", or give another --url.`
    : "Check that it is running, and that --url is right.";
  return new ToolError(`The model server at ${endpoint.url.origin} cannot be reached. ${advice}`);
}

export function refused(endpoint: Endpoint, model: string, status: number, body: string): ToolError {
  const said = errorTextOf(body);
  const details = `HTTP ${status}${said.trim() && `: ${quoted(endpoint, said)}`}`;
  return new ToolError(`${explained(endpoint, model, status, said)} (${details})`);
}

export function misspoke(endpoint: Endpoint, { kind, message }: WireError): ToolError {
  const said = quoted(endpoint, message);
  if (kind === "reported") return new ToolError(`The model server reported an error: ${said}`);
  return new ToolError(`The answer is not a stream of the ${endpoint.api} API. Check --api and --url. It has: ${said}`);
}

export function cutOff(): ToolError {
  return new ToolError("The connection ended before the reply was complete. No call in that reply was run.");
}

function explained({ api, url, key }: Endpoint, model: string, status: number, said: string): string {
  if (status === 401 || status === 403) {
    return `The model server ${key ? "does not accept the key in" : "wants a key. Put it in"} TOOLCRIB_API_KEY.`;
  }
  if (status < 400) return "The model server redirects, and chat does not follow. Give the final address as --url.";
  if (NO_TOOLS.test(said)) return `The model "${model}" cannot call tools on this server. Choose another --model.`;
  if (NO_MODEL.test(said)) {
    const advice = api === "ollama" ? `Fetch it with "ollama pull ${model}", or choose` : "Choose";
    return `The server has no model "${model}". ${advice} another --model.`;
  }
  if (status === 404 || status === 405) {
    const advice = api === "openai" ? ", which usually ends in /v1" : "";
    return `There is no ${api} API at ${url.origin}${url.pathname}. Check --api and --url${advice}.`;
  }
  return status === 429 ? "The model server is limiting requests. Try again later." : "The model server failed.";
}

/** Servers repeat a key that they refuse. It goes before the text is cut, so that no part of it is left. */
function quoted({ key }: Endpoint, text: string): string {
  const line = (key ? text.replaceAll(key, "[key]") : text).replace(/\s+/g, " ").trim();
  return line.length > 300 ? `${line.slice(0, 300)}...` : line;
}
