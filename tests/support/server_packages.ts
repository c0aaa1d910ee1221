// Loopback registries for the packages of confined servers.
import { basename, dirname, join } from "node:path";
import { zipSync } from "fflate";
import { entriesOf } from "../../runtime/sandbox/toolchain/readable_paths.ts";
import { mockServer } from "./runtime.ts";
import { CHECKOUT, run } from "./scratch.ts";

/** An npm registry of the unpacked packages in `root`, each in the folder `NAME/VERSION`. */
export function npmRegistry(root, { token = undefined } = {}) {
  const server = mockServer(async (request) => {
    if (token && request.headers.get("authorization") !== `Bearer ${token}`) return new Response("", { status: 401 });
    const [name, file] = decodeURIComponent(new URL(request.url).pathname).slice(1).split("/-/");
    if (file) return new Response(await tarballOf(join(root, name, basename(file, ".tgz"))));
    const versions = entriesOf(join(root, name)).filter(({ isDirectory }) => isDirectory).map((one) => one.name).sort();
    if (versions.length === 0) return Response.json({ error: "Not found" }, { status: 404 });
    const manifestOf = (version) => ({
      ...JSON.parse(Deno.readTextFileSync(join(root, name, version, "package.json"))),
      dist: { tarball: `${server.url}/${name}/-/${version}.tgz` },
    });
    const manifests = Object.fromEntries(versions.map((version) => [version, manifestOf(version)]));
    return Response.json({ name, versions: manifests, "dist-tags": { latest: versions.at(-1) } });
  });
  return server;
}

/** The folder in Deno's cache that holds this project's own npm packages. */
export async function cachedPackages() {
  const { npmCache } = JSON.parse((await run(Deno.execPath(), ["info", "--json"], { cwd: CHECKOUT })).stdout);
  const folders = entriesOf(npmCache).map(({ name }) => join(npmCache, name));
  return folders.find((folder) => entriesOf(join(folder, "@modelcontextprotocol", "server-memory")).length > 0);
}

async function tarballOf(folder) {
  return (await new Deno.Command("tar", { args: ["czf", "-", basename(folder)], cwd: dirname(folder) }).output())
    .stdout;
}

/** A wheel with one module, whose `main` is the program `name`. Gives its file's name and its bytes. */
export function wheelOf(name, version, source) {
  const module = name.replaceAll("-", "_");
  const info = `${module}-${version}.dist-info`;
  const files = {
    [`${module}.py`]: source,
    [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`,
    [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    [`${info}/entry_points.txt`]: `[console_scripts]\n${name} = ${module}:main\n`,
  };
  files[`${info}/RECORD`] = [...Object.keys(files), `${info}/RECORD`].map((path) => `${path},,\n`).join("");
  const encoded = Object.entries(files).map(([path, text]) => [path, new TextEncoder().encode(text)]);
  return [`${module}-${version}-py3-none-any.whl`, zipSync(Object.fromEntries(encoded))];
}

/** A Python package index of the wheels in `wheels`, a map from a file's name to its bytes. */
export function pythonIndex(wheels) {
  return mockServer((request) => {
    const wheel = wheels.get(basename(new URL(request.url).pathname));
    if (wheel) return new Response(wheel);
    const links = Array.from(wheels.keys(), (file) => `<a href="/files/${file}">${file}</a>`);
    return new Response(links.join("\n"), { headers: { "content-type": "text/html" } });
  });
}
