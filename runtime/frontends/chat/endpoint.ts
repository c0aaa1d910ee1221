import { ConfigError } from "../../core/result.ts";
import { OLLAMA } from "./ollama.ts";
import { OPENAI } from "./openai.ts";
import type { Wire } from "./wire.ts";

export interface Endpoint {
  api: "ollama" | "openai";
  wire: Wire;
  url: URL;
  key?: string;
}

/** Throws a `ConfigError`. Its message never includes the key, or the URL, which may contain one. */
export function endpointOf({ api = "ollama", url }: { api?: string; url?: string }, givenKey?: string): Endpoint {
  if (api !== "ollama" && api !== "openai") throw new ConfigError(`There is no API "${api}". Use ollama or openai.`);
  // This API has no default URL, so that nothing leaves the machine unless the user says where to.
  if (api === "openai" && url === undefined) {
    throw new ConfigError("--api openai needs the server's base URL, such as --url https://api.openai.com/v1.");
  }
  const address = URL.parse(url ?? "http://127.0.0.1:11434");
  if (!address || !["http:", "https:"].includes(address.protocol)) {
    throw new ConfigError("--url must be a URL that starts with http:// or https://.");
  }
  if (address.username || address.password) {
    throw new ConfigError("--url must hold no user name or password. Put an API key in TOOLCRIB_API_KEY.");
  }
  const key = givenKey?.trim() || undefined;
  if (key && !/^[!-~]+$/.test(key)) {
    throw new ConfigError("TOOLCRIB_API_KEY must be one word of ASCII characters, with no spaces or line breaks.");
  }
  const wire = api === "ollama" ? OLLAMA : OPENAI;
  const base = address.pathname.replace(/\/+$/, "");
  address.pathname = base.endsWith(wire.path) ? base : base + wire.path;
  return { api, wire, url: address, key };
}
