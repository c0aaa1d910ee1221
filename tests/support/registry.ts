import { createHash } from "node:crypto";
import { mockServer } from "./runtime.ts";
import { removeTree, run } from "./scratch.ts";

export const MOCK_IMPORTS = 'import { pad } from "npm:@mock/pad@1"; import { shout } from "jsr:@std/shout@1";';

/** A loopback registry with the npm package `@mock/pad` and the JSR package `@std/shout`, in the versions published. */
export async function registry(s) {
  const files = new Map();
  const server = mockServer((request) => {
    const body = files.get(decodeURIComponent(new URL(request.url).pathname));
    const headers = { "content-type": request.url.endsWith(".ts") ? "text/typescript" : "application/json" };
    return new Response(body ?? "", { status: body ? 200 : 404, headers });
  });
  const [npm, jsr] = [{}, {}];
  /** Publishes an npm package of the scope `@mock`. Each has an install script, which makes the file `installed`. */
  async function publishPackage(name, version, content, fields = {}) {
    const manifest = {
      name,
      version,
      type: "module",
      scripts: { postinstall: `touch ${s.root}/installed` },
      ...fields,
    };
    await removeTree(`${s.root}/package`);
    s.write("../package/package.json", JSON.stringify(manifest));
    for (const [path, text] of Object.entries(content)) s.write(`../package/${path}`, text);
    await run("tar", ["czf", "package.tgz", "package"], { cwd: s.root });
    const tarball = Deno.readFileSync(`${s.root}/package.tgz`);
    const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
    const path = `/${name.split("/")[1]}-${version}.tgz`;
    (npm[name] ??= {})[version] = { ...manifest, dist: { tarball: server.url + path, integrity } };
    files.set(path, tarball);
    files.set(`/${name}`, JSON.stringify({ name, versions: npm[name], "dist-tags": { latest: version } }));
  }
  async function publish(version, moreCode = "") {
    const pad = `export const pad = (text) => text + " npm ${version}";${moreCode}`;
    await publishPackage("@mock/pad", version, { "i.js": pad }, { main: "i.js" });

    const code = `export const shout = (text: string): string => text + " jsr ${version}";`;
    const manifest = {
      "/mod.ts": { size: code.length, checksum: `sha256-${createHash("sha256").update(code).digest("hex")}` },
    };
    jsr[version] = {};
    files.set(`/@std/shout/${version}/mod.ts`, code);
    files.set(`/@std/shout/${version}_meta.json`, JSON.stringify({ exports: { ".": "./mod.ts" }, manifest }));
    files.set("/@std/shout/meta.json", JSON.stringify({ scope: "std", name: "shout", versions: jsr }));
  }
  s.write("../.npmrc", `@mock:registry=${server.url}/\n`);
  await publish("1.0.0");
  const { denoDir } = JSON.parse((await run(Deno.execPath(), ["info", "--json"])).stdout);
  /** Takes its packages out of Deno's cache, as on a machine that has never fetched them. */
  async function forget() {
    for (const folder of [`npm/${server.port}`, `remote/http/127.0.0.1_PORT${server.port}`]) {
      await Deno.remove(`${denoDir}/${folder}`, { recursive: true }).catch(() => {});
    }
  }
  return {
    ...server,
    files,
    forget,
    publish,
    publishPackage,
    /** Makes a process use this registry. */
    env: { HOME: s.root, DENO_DIR: denoDir, JSR_URL: server.url },
    async [Symbol.asyncDispose]() {
      await server[Symbol.asyncDispose]();
      await forget();
    },
  };
}
