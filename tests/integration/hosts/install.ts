// Installs the pinned hosts into .cache, unless they are there. `test:integration` runs it before the tests.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT, run } from "../../support/scratch.ts";

const PACKAGES = ["@openai/codex@0.177.3", "@google/gemini-cli@0.72.0", "opencode-ai@1.19.5"];
const FOLDER = join(CHECKOUT, ".cache/hosts");
const MARK = join(FOLDER, `installed ${PACKAGES.join(" ").replaceAll("/", "+")}`);

export const isInstalled = () => existsSync(MARK);

/** No install script is run, so opencode's program is taken from the package of its platform. */
export const HOST_FOLDERS = [
  join(FOLDER, `node_modules/opencode-linux-${Deno.build.arch === "x86_64" ? "x64" : "arm64"}/bin`),
  join(FOLDER, "node_modules/.bin"),
];

if (import.meta.main && Deno.build.os === "linux" && !isInstalled()) {
  mkdirSync(FOLDER, { recursive: true });
  const options = ["--prefix", FOLDER, "--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock"];
  const { code, stderr } = await run("npm", ["install", ...options, ...PACKAGES]);
  if (code !== 0) throw new Error(`The hosts could not be installed.\n${stderr}`);
  writeFileSync(MARK, "");
}
