import { LIMITS } from "../core/limits.ts";

export const DENO_ENV = { NO_COLOR: "1", DENO_NO_PACKAGE_JSON: "1", DENO_NO_UPDATE_CHECK: "1", DENO_NO_PROMPT: "1" };

/** Runs one of Deno's own subcommands, and returns its output. If it fails, throws its error message. */
export async function runDeno(
  deno: string,
  cwd: string,
  args: string[],
  timeoutMs: number = LIMITS.fetchDependenciesMs,
  moreEnv: Record<string, string> = {},
): Promise<string> {
  const abort = new AbortController();
  const timer = timeoutMs < Infinity ? setTimeout(() => abort.abort(), timeoutMs) : undefined;
  const env = { ...DENO_ENV, ...moreEnv };
  const command = new Deno.Command(deno, { args, cwd, env, stdin: "null", signal: abort.signal });
  const output = await Promise.try(() => command.output()).finally(() => clearTimeout(timer));
  if (output.success) return new TextDecoder().decode(output.stdout);
  const message = denoErrorIn(new TextDecoder().decode(output.stderr));
  throw new Error(abort.signal.aborted ? "it took too long." : message.slice(0, 2000));
}

export function denoErrorIn(stderr: string): string {
  return stderr.replace(/^Download .*\n/gm, "").replace(/^error: /, "").trim();
}

/** The one host that modules may come from. */
export function jsrHost(url: string | undefined): string {
  return url ? new URL(url).host : "jsr.io";
}
