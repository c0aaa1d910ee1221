// Installs the real llama.cpp and Ollama from conda-forge, and runs servers.ts against them.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { testWithLoopbackOnly } from "../support/loopback_only.ts";
import { CHECKOUT, run } from "../support/scratch.ts";

for (const [name, version] of Object.entries({ "llama.cpp": "9222", ollama: "0.24.0" })) {
  const folder = join(CHECKOUT, ".cache/models", `${name}-${version}`);
  Deno.env.set("PATH", `${Deno.env.get("PATH")}:${join(folder, "bin")}`);
  if (existsSync(join(folder, "bin"))) continue;
  const args = ["create", "-y", "-q", "-p", folder, "-c", "conda-forge", `${name}=${version}=cpu*`];
  const { code, stderr } = await run("micromamba", args);
  if (code !== 0) throw new Error(`${name} could not be installed.\n${stderr}`);
}
console.log(await testWithLoopbackOnly(new URL("servers.ts", import.meta.url)));
