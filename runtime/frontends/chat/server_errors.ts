// The errors that a request to a model server can end in, worded for the user.
import { ToolError } from "../../core/result.ts";
import type { Endpoint } from "./endpoint.ts";
import { errorTextOf, type WireError } from "./wire.ts";

const NO_TOOLS =
  /(not|n't) support (tool|function)|(tool|function)[\w ']{0,30} (not |un)supported|tool.choice|--jinja/i;
const NO_MODEL = /model.{0,200}(not.found|not exist)|(unknown|invalid|no such) model/i;

const TOO_LONG = new RegExp(
  [
    /context.length.exceeded|exceeds? (the )?(\w+ ){0,2}context|maximum (context|prompt) length/,
    /(prompt|input) is too long|token count.{0,40}exceeds|reduce the length of the messages/,
    /(longer|greater|larger) than the (\S+ ){0,2}(context|model) length|context size has been exceeded/,
    /with a larger context length|>= n_ctx/,
  ].map(({ source }) => source).join("|"),
  "i",
);

const TOO_MANY_TOOLS = /'tools'.{0,20}(array too long|maximum number of items)/i;
const FEWER_TOOLS = "offer fewer tools with --agent or the policy";

/** The request is larger than the server takes, so a shorter one may pass. */
export class ContextError extends ToolError {}

/** Whether this one request has more tokens than the account may send in a minute, so that no wait would help. */
export function isOverAllowance(body: string): boolean {
  return /request too large for .{0,300}tokens per min/i.test(body);
}

export function connectionError(endpoint: Endpoint, error: unknown): ToolError {
  const advice = connectionAdvice(endpoint, error);
  return new ToolError(`The model server at ${endpoint.url.origin} cannot be reached. ${advice}`);
}

export function httpError(endpoint: Endpoint, model: string, status: number, body: string): ToolError {
  const serverText = errorTextOf(body);
  const details = `HTTP ${status}${serverText.trim() && `: ${quoted(endpoint, serverText)}`}`;
  if (isOverAllowance(body)) {
    return new ContextError(
      `The request has more tokens than this account may send in a minute. Choose another --model, or ${FEWER_TOOLS}. ` +
        `(${details})`,
    );
  }
  if (status !== 429 && TOO_LONG.test(body)) return contextError(endpoint, details);
  return new ToolError(`${explainStatus(endpoint, model, status, serverText)} (${details})`);
}

export function streamError(endpoint: Endpoint, { kind, message }: WireError): ToolError {
  const serverText = quoted(endpoint, message);
  if (kind === "reported" && TOO_LONG.test(message)) return contextError(endpoint, serverText);
  if (kind === "reported") return new ToolError(`The model server reported an error: ${serverText}`);
  return new ToolError(
    `The answer is not a stream of the ${endpoint.api} API. Check --api and --url. It has: ${serverText}`,
  );
}

export function incompleteReplyError(): ToolError {
  return new ToolError("The connection ended before the reply was complete. No call in that reply was run.");
}

export function replyTooLongError(): ToolError {
  return new ToolError("The model's reply is too long, so it was stopped. No call in that reply was run.", "LIMIT");
}

function contextError({ api }: Endpoint, details: string): ContextError {
  const enlarge = api === "ollama" ? "Give a larger --context" : "Start the server with a larger one";
  return new ContextError(
    `The request does not fit in the model's context window. ${enlarge}, choose another --model, ` +
      `or ${FEWER_TOOLS}. (${details})`,
  );
}

function connectionAdvice({ api }: Endpoint, error: unknown): string {
  const detail = error instanceof Error ? `${error.message} ${error.cause ?? ""}` : "";
  if (/certificate/i.test(detail)) return "Its TLS certificate is not trusted.";
  if (api === "ollama") return `Start it with "ollama serve", or give another --url.`;
  return "Check that it is running, and that --url is right.";
}

function explainStatus({ api, url, key }: Endpoint, model: string, status: number, serverText: string): string {
  if (status === 401 || status === 403) {
    return `The model server ${key ? "does not accept the key in" : "wants a key. Put it in"} TOOLCRIB_API_KEY.`;
  }
  if (status < 400) return "The model server redirects, and chat does not follow. Give the final address as --url.";
  if (TOO_MANY_TOOLS.test(serverText)) return `The model server does not take so many tools: ${FEWER_TOOLS}.`;
  if (NO_TOOLS.test(serverText)) {
    return `The model "${model}" cannot call tools on this server. Choose another --model.`;
  }
  if (NO_MODEL.test(serverText)) {
    const advice = api === "ollama" ? `Fetch it with "ollama pull ${model}", or choose` : "Choose";
    return `The server has no model "${model}". ${advice} another --model.`;
  }
  if (status === 404 || status === 405) {
    const advice = api === "openai" ? ", which usually ends in /v1" : "";
    return `There is no ${api} API at ${url.origin}${url.pathname}. Check --api and --url${advice}.`;
  }
  if (status === 429) return "The model server is limiting requests. Try again later.";
  return status === 503 ? "The model server is not available. Try again later." : "The model server failed.";
}

/** Shortens a server's text for a message. Servers may echo the API key, so it is removed before the text is cut. */
function quoted({ key }: Endpoint, text: string): string {
  const line = (key ? text.replaceAll(key, "[key]") : text).replace(/\s+/g, " ").trim();
  return line.length > 300 ? `${line.slice(0, 300)}...` : line;
}
