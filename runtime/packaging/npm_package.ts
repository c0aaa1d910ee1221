import { join } from "node:path";
import project from "../../deno.json" with { type: "json" };
import { type Baking, buildPayload } from "./build_payload.ts";
import { tarball } from "./tarball.ts";

/** Writes an npm tarball: the payload, less the Deno, which comes from its makers' own package. */
export async function pack(output: string, baking: Baking, scratch: string): Promise<void> {
  const folder = join(scratch, "package");
  const built = await buildPayload(scratch, baking, { withDeno: false });
  Deno.mkdirSync(folder);
  Deno.renameSync(built.folder, join(folder, "payload"));
  Deno.copyFileSync(new URL("launchers/npm.mjs", import.meta.url), join(folder, "toolcrib.mjs"));
  Deno.copyFileSync(new URL("../../README.md", import.meta.url), join(folder, "README.md"));
  const about = {
    name: "toolcrib",
    version: project.version,
    description: "Runs TypeScript files as tools for AI agents, each in a sandbox and under a policy.",
    type: "module",
    bin: { toolcrib: "toolcrib.mjs" },
    engines: { node: ">=18" },
    dependencies: { deno: Deno.version.deno },
  };
  Deno.writeTextFileSync(join(folder, "package.json"), `${JSON.stringify(about, null, 2)}\n`);
  Deno.writeFileSync(output, await tarball(scratch, ["package"]));
}
