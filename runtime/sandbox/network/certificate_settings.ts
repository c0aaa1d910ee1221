// The variables that tell programs which certificate authorities the user trusts.
import { isAbsolute } from "node:path";
import { targetInfoAt } from "../../core/files/disk.ts";
import type { Grants } from "../grants.ts";

/** The variables by which curl, git, Node, npm, Python, cargo, the AWS tools and Deno take a file of authorities. */
export const ROOTS_VARIABLES = [
  ...["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"],
  ...["PIP_CERT", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT", "npm_config_cafile"],
];

const MAY_START_NODE = /(^|[/\\])(node|np[mx]|pnp[mx]|yarn|(ba|da|z)?sh)(\.\w+)?$/;

/** Those of the user's variables that name a file or folder that exists. */
export function userCertificates(): Record<string, string> {
  const entries = [...ROOTS_VARIABLES, "SSL_CERT_DIR"].map((name) => [name, Deno.env.get(name) ?? ""]);
  return Object.fromEntries(entries.filter(([, path]) => isAbsolute(path) && targetInfoAt(path)));
}

/** `variables`, in the form that makes a tool's own `fetch` obey them too. */
export function certificatesForGuest(variables: Record<string, string>, { net, run }: Grants): Record<string, string> {
  if (!net) return variables;
  const { NODE_EXTRA_CA_CERTS: extra, ...others } = variables;
  // Deno reads OpenSSL's variables only for its system store.
  const hasStore = others.SSL_CERT_FILE || others.SSL_CERT_DIR;
  const store = Deno.env.get("DENO_TLS_CA_STORE") || (hasStore && "mozilla,system");
  // With Node's variable set, Deno's node:https needs a permission that no flag can grant by itself.
  const keepsExtra = run.some((program) => MAY_START_NODE.test(program));
  return {
    ...extra && { DENO_CERT: extra, ...keepsExtra && { NODE_EXTRA_CA_CERTS: extra } },
    ...others,
    ...store && { DENO_TLS_CA_STORE: store },
  };
}
