// The files of the console's page. A built toolcrib carries them. A checkout builds them in memory when the first one is
// asked for, which takes a fraction of a second.
import { join } from "node:path";
import { filesBeneath } from "../../core/files/disk.ts";
import { type Installation, installation } from "../../sandbox/installation.ts";
import { runDeno } from "../../sandbox/run_deno.ts";

/** Where a payload keeps the assets. */
export const ASSET_FOLDER = "console";

const SOURCES = "runtime/frontends/console/page";

const TYPES = new Map([
  ["index.html", "text/html; charset=utf-8"],
  ["console.js", "text/javascript; charset=utf-8"],
  ["console.css", "text/css; charset=utf-8"],
  ["icon.svg", "image/svg+xml"],
]);

let built: Promise<Record<string, string>> | undefined;

/** The asset at a URL's path. `/` is the page. */
export async function readAsset(path: string): Promise<{ body: Uint8Array<ArrayBuffer>; type: string } | undefined> {
  const name = path.replace(/^\//, "") || "index.html";
  const type = TYPES.get(name);
  if (!type) return undefined;
  const install = installation();
  if (install.shipped) return { body: await Deno.readFile(join(install.root, ASSET_FOLDER, name)), type };
  built ??= buildAssets(install).catch((error) => {
    built = undefined;
    throw error;
  });
  return { body: new TextEncoder().encode((await built)[name]), type };
}

/** The text of each asset by its name, from a checkout's sources. */
export async function buildAssets({ root, deno }: Installation): Promise<Record<string, string>> {
  const read = (...path: string[]) => Deno.readTextFileSync(join(root, SOURCES, ...path));
  const options = ["--quiet", `--config=${join(root, "deno.json")}`, "--platform=browser", "--minify"];
  const script = await runDeno(deno, root, ["bundle", ...options, join(root, SOURCES, "main.tsx")]).catch((error) => {
    throw new Error(`The console's page could not be built. The first build needs the network: ${error.message}`);
  });
  const styles = filesBeneath(join(root, SOURCES, "styles")).sort().map((file) => read("styles", file));
  return {
    "index.html": read("index.html"),
    "console.js": script,
    "console.css": styles.join("\n"),
    "icon.svg": read("icon.svg"),
  };
}
