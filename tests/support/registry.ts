import { createHash } from "node:crypto";
import { mockServer } from "./runtime.ts";
import { run } from "./scratch.ts";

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
  async function publish(version, moreCode = "") {
    const scripts = { postinstall: `touch ${s.root}/installed` };
    s.write(
      "../package/package.json",
      JSON.stringify({ name: "@mock/pad", version, type: "module", main: "i.js", scripts }),
    );
    s.write("../package/i.js", `export const pad = (text) => text + " npm ${version}";${moreCode}`);
    await run("tar", ["czf", "pad.tgz", "package"], { cwd: s.root });
    const tarball = Deno.readFileSync(`${s.root}/pad.tgz`);
    const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
    npm[version] = {
      name: "@mock/pad",
      version,
      scripts,
      dist: { tarball: `${server.url}/pad-${version}.tgz`, integrity },
    };
    files.set(`/pad-${version}.tgz`, tarball);
    files.set("/@mock/pad", JSON.stringify({ name: "@mock/pad", versions: npm, "dist-tags": { latest: version } }));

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
  return {
    ...server,
    publish,
    /** Makes a process use this registry. */
    env: { HOME: s.root, DENO_DIR: denoDir, JSR_URL: server.url },
    async [Symbol.asyncDispose]() {
      await server[Symbol.asyncDispose]();
      for (const folder of [`npm/127.0.0.1_${server.port}`, `remote/http/127.0.0.1_PORT${server.port}`]) {
        await Deno.remove(`${denoDir}/${folder}`, { recursive: true }).catch(() => {});
      }
    },
  };
}
