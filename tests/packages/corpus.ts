// `deno task test:packages`. It downloads many packages, so this file is not named like the tests that CI runs.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { runtimeIn, toolSource } from "../support/runtime.ts";
import { CHECKOUT, scratch } from "../support/scratch.ts";
import { JOBS } from "./jobs.ts";
import { mockRedis, mockService } from "./mocks.ts";

const DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const FILES = {
  "docs/a.md": "# A\n",
  "docs/deep/b.md": "# B\n",
  "stock.csv": "item,count\nnut,3\n",
  "page.html": "<h1>Title</h1><script>hidden()</script>",
  "dot.png": Uint8Array.fromBase64(DOT),
};

const nameOf = (job) => job.package.replace(/@[\d.]+$/, "");

function sourceOf(job, ports) {
  const net = ports.map((port) => `127.0.0.1:${port}`);
  const permissions = job.as === "EXTERNAL" ? { net } : { native: job.native };
  const fields = { classification: job.as ?? "READ", permissions };
  const top = `import * as all from "npm:${job.package}"; ${job.imports ?? ""}\nconst lib = all.default;`;
  return toolSource({ ...fields, limits: job.limits }, `async ({ url, port, redisPort }) => { ${job.code} }`, top);
}

/** Adds the inputs that take a program to make. */
async function addInputs(s, job) {
  using db = new DatabaseSync(s.at("stock.db"));
  db.exec("CREATE TABLE stock(count); INSERT INTO stock VALUES (3)");
  const format = /"report\.(\w+)"/.exec(job.code)?.[1];
  if (!format) return;
  await using crib = await runtimeIn(s, { policy: "yolo", answer: true });
  await crib.ok("generate_document", { format, title: "Quarterly", content: "Quarterly", path: `report.${format}` });
}

async function resultOf(job) {
  await using s = scratch(FILES);
  await using service = mockService();
  using redis = await mockRedis();
  await addInputs(s, job);
  s.tool("job", sourceOf(job, [service.port, redis.port]));
  await using crib = await runtimeIn(s, { policy: "yolo" });
  return await crib.call("job", { url: service.url, port: service.port, redisPort: redis.port });
}

for (const job of JOBS) {
  Deno.test(nameOf(job), async () => {
    const { data, error } = await resultOf(job);
    assert.deepEqual(data, job.gives, error);
  });
}

for (const job of JOBS.filter(({ native }) => native)) {
  Deno.test(`${nameOf(job)} is refused without permissions.native, and the error gives the line to add`, async () => {
    const { code, error } = await resultOf({ ...job, native: false });
    assert.equal(code, "NOT_PERMITTED", error);
    assert.ok(error.includes(`which the package ${nameOf(job)} needs`), error);
    assert.ok(error.includes("permissions: { native: true }"), error);
  });
}

for (const job of JOBS.filter((job) => ["axios", "fs-extra", "got", "openai"].includes(nameOf(job)))) {
  Deno.test(`${nameOf(job)} is refused in a READ tool, and the error gives the line to add`, async () => {
    const { code, error } = await resultOf({ ...job, as: "READ" });
    assert.equal(code, "NOT_PERMITTED", error);
    assert.ok(error.includes(`which the package ${nameOf(job)} needs`), error);
    assert.match(error, /Set classification: "(WRITE|EXTERNAL)"/);
  });
}

Deno.test("the manual names every package", () => {
  const manual = Deno.readTextFileSync(`${CHECKOUT}/docs/packages.md`);
  assert.deepEqual(JOBS.map(nameOf).filter((name) => !manual.includes(`\`${name}\``)), []);
});
