import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { bundleEntries, bundleGuest } from "../sandbox/bundle.ts";
import type { Installation } from "../sandbox/installation.ts";
import { runDeno } from "../sandbox/run_deno.ts";

/** Writes `host/` and `guest/` of a payload: the same code as the checkout's, with its packages, as JavaScript. */
export async function bundle(source: Installation, payload: string): Promise<void> {
  const { root, deno, firstStep, authorImports } = source;
  // The testing bundle goes beside the CLI's, so that it finds the payload by the same relative path.
  await bundleEntries(source, join(payload, "host"), {
    cli: `import ${JSON.stringify(pathToFileURL(join(root, "cli.ts")).href)};`,
    testing: `export * from "${authorImports["toolcrib/testing"]}";`,
  });
  await bundleGuest(source, join(payload, "guest"));
  const output = `--output=${join(payload, "guest", "landlock.js")}`;
  await runDeno(deno, root, ["bundle", "--quiet", `--config=${join(root, "deno.json")}`, output, firstStep]);
}
