// How an MCP client finds out where to sign in: a challenge names this server's metadata (RFC 9728), and that names
// the provider.
import type { Auth } from "../../../policy/auth.ts";

export const METADATA_PATH = "/.well-known/oauth-protected-resource";

/** Nothing if `path` is not one of the places where clients look for the metadata. */
export function metadataAt(path: string, auth: Auth): Response | undefined {
  if (![METADATA_PATH, `${METADATA_PATH}/mcp`, metadataUrlOf(auth).pathname].includes(path)) return undefined;
  return Response.json({
    resource: auth.url,
    resource_name: "toolcrib",
    authorization_servers: [auth.issuer],
    bearer_methods_supported: ["header"],
    scopes_supported: auth.scopes.length > 0 ? auth.scopes : undefined,
  });
}

/** The headers of a 401 or a 403. A request that had no token gets no `error`, as RFC 6750 asks. */
export function challenge(
  auth: Auth,
  error?: "invalid_token" | "insufficient_scope",
  scopes = auth.scopes,
): Record<string, string> {
  const fields = { realm: "toolcrib", error, resource_metadata: metadataUrlOf(auth).href, scope: scopes.join(" ") };
  const written = Object.entries(fields).flatMap(([name, value]) => value ? `${name}="${value}"` : []);
  return { "www-authenticate": `Bearer ${written.join(", ")}` };
}

function metadataUrlOf({ url }: Auth): URL {
  const { origin, pathname } = new URL(url);
  return new URL(METADATA_PATH + pathname.replace(/\/+$/, ""), origin);
}
