// `deno test` with these arguments, and with the cache that the tests share. The tasks `test` and `test:integration` use it.
import { mockServer, runtimeIn } from "./support/runtime.ts";
import { scratch } from "./support/scratch.ts";
import { SHARED_CACHE_VARIABLE } from "./support/shared_cache.ts";

/** Does what a first start does: describes the built-in tools, and prepares their packages. */
async function fillCache(s) {
  await using site = mockServer();
  await using crib = await runtimeIn(s, { policy: { preset: "yolo", network: { allowPrivate: [site.host] } } });
  // If one of these fails, the tests will say why.
  await crib.call("get_time");
  await crib.call("http_fetch", { url: site.url });
  await crib.call("generate_document", { format: "md", title: "A", content: "a" });
}

await using shared = scratch();
await fillCache(shared);
const tests = new Deno.Command(Deno.execPath(), {
  args: ["test", "-A", "--no-check", ...Deno.args],
  env: { [SHARED_CACHE_VARIABLE]: `${shared.home}/cache` },
}).spawn();
// Outlive the tests, so that the cache is removed after a Ctrl-C too.
Deno.addSignalListener("SIGINT", () => tests.kill("SIGINT"));
Deno.exitCode = (await tests.status).code;
