import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mockServer, toolSource } from "../../support/runtime.ts";
import { run, scratch } from "../../support/scratch.ts";

/** A loopback registry with the npm package `@mock/pad` and the JSR package `@std/shout`, in the versions published. */
function registry(s) {
  const files = new Map();
  const server = mockServer((request) => {
    const body = files.get(decodeURIComponent(new URL(request.url).pathname));
    const headers = { "content-type": request.url.endsWith(".ts") ? "text/typescript" : "application/json" };
    return new Response(body ?? "", { status: body ? 200 : 404, headers });
  });
  const [npm, jsr] = [{}, {}];
  async function publish(version) {
    const scripts = { postinstall: `touch ${s.root}/installed` };
    s.write(
      "../package/package.json",
      JSON.stringify({ name: "@mock/pad", version, type: "module", main: "i.js", scripts }),
    );
    s.write("../package/i.js", `export const pad = (text) => text + " npm ${version}";`);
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
  return { ...server, publish };
}

Deno.test("npm: and jsr: packages are fetched once, stay pinned, and run no install script", async () => {
  await using s = scratch();
  await using mock = registry(s);
  await mock.publish("1.0.0");
  s.write("../.npmrc", `@mock:registry=${mock.url}/\n`);
  const { denoDir } = JSON.parse((await run(Deno.execPath(), ["info", "--json"])).stdout);
  const env = { HOME: s.root, DENO_DIR: denoDir, JSR_URL: mock.url };
  const imports = 'import { pad } from "npm:@mock/pad@1"; import { shout } from "jsr:@std/shout@1";';
  s.tool("both", toolSource({}, "() => shout(pad('a'))", imports));
  try {
    assert.deepEqual(await s.call("both", {}, [], { env }), { success: true, data: "a npm 1.0.0 jsr 1.0.0" });
    await mock.publish("1.1.0");
    const requests = mock.requests.length;
    s.tool("both", toolSource({}, "() => shout(pad('b'))", imports));
    assert.deepEqual(await s.call("both", {}, [], { env }), { success: true, data: "b npm 1.0.0 jsr 1.0.0" });
    assert.deepEqual([mock.requests.length, s.exists("../installed")], [requests, false]);

    s.tool("missing", toolSource({}, undefined, 'import "npm:@mock/absent";'));
    assert.match((await s.call("missing", {}, [], { env })).error, /could not be fetched.*@mock\/absent/s);
  } finally {
    for (const folder of [`npm/127.0.0.1_${mock.port}`, `remote/http/127.0.0.1_PORT${mock.port}`]) {
      await Deno.remove(`${denoDir}/${folder}`, { recursive: true }).catch(() => {});
    }
  }
});
