import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { dirname, join } from "node:path";
import { CHECKOUT } from "../../support/scratch.ts";

const TEAM_PACKAGES = /^npm:(jose|ioredis|@opentelemetry\/)/;
/** These are loaded only once the policy or a variable asks for them. */
const TEAM_FILES = /^runtime\/(host\/telemetry|frontends\/oidc|frontends\/console\/team)\/|\/oidc_authenticator\.ts$/;

/** What loading a file loads at once, without its lazy and type-only imports. */
function eagerImportsOf(file) {
  const source = Deno.readTextFileSync(join(CHECKOUT, file));
  const statements = source.matchAll(/^(?:import|export) (?!type )(?:[^;"]*? from )?"([^"]+)"/gm);
  return Array.from(statements, ([, one]) => one.startsWith(".") ? join(dirname(file), one) : one);
}

Deno.test("one person on one machine loads none of a team's packages", () => {
  const files = globSync(["*.ts", "runtime/**/*.ts"], { cwd: CHECKOUT });
  const imports = new Map(files.map((file) => [file, eagerImportsOf(file)]));
  const loading = new Set(files.filter((file) => imports.get(file).some((one) => TEAM_PACKAGES.test(one))));
  // The loop also visits the files that it adds.
  for (const loaded of loading) for (const file of files) if (imports.get(file).includes(loaded)) loading.add(file);
  assert.ok(loading.has("runtime/frontends/console/team/team_console.ts"));
  assert.deepEqual([...loading].filter((file) => !TEAM_FILES.test(file)), []);
});
