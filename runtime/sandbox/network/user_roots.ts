// The certificate authorities that the user trusts, wherever their programs are told to find them.
import { getCACertificates } from "node:tls";
import { messageOf, ToolError } from "../../core/result.ts";
import { ROOTS_VARIABLES } from "./certificate_settings.ts";

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[\s\w+/=]+-----END CERTIFICATE-----/g;

/** Deno's own, the system's, and those in the files that the variables name. Each is in PEM, and comes once. */
export function userRoots(): string[] {
  const files = new Set(ROOTS_VARIABLES.flatMap((name) => Deno.env.get(name) || []));
  const texts = [...storedRoots(), ...Array.from(files, textOf)];
  const byContent = texts.flatMap((text) => text.match(CERTIFICATE) ?? [])
    .map((root) => [root.replace(/\s/g, ""), root] as const);
  return [...new Map(byContent).values()];
}

function storedRoots(): string[] {
  try {
    return [...getCACertificates("default"), ...getCACertificates("system")];
  } catch (error) {
    throw new ToolError(`Your certificates cannot be read: ${messageOf(error)}. Check SSL_CERT_FILE and SSL_CERT_DIR.`);
  }
}

/** A variable for a program that is not in use may well name a file that has gone. */
function textOf(file: string): string {
  try {
    return Deno.readTextFileSync(file);
  } catch {
    return "";
  }
}
