import assert from "node:assert/strict";
import { Protection } from "../../../runtime/core/files/protection.ts";
import { withoutCredentials } from "../../../runtime/sandbox/scan/secret_content.ts";
import { WorkspaceScan } from "../../../runtime/sandbox/scan/workspace_scan.ts";
import { placeholderOf } from "../../../runtime/sandbox/secret_values.ts";
import { seeded } from "../../support/random.ts";
import { scratch } from "../../support/scratch.ts";

const NO_RULES = { protect: [], unprotect: [], pinned: [], hidden: [], readOnly: [], denied: [] };

Deno.test("the usual secrets are protected by name, and their samples and namesakes are not", () => {
  const hidden = `.env .env.local .env.test .envrc .env.example.com .ENV prod.env app/prod.env.bak .dev.vars
    id_rsa id_rsa.bak id_ed25519_github AuthKey_1.p8 server.key~ release.keystore .npmrc .netrc _netrc .pypirc
    .aws/credentials home/.aws/sso/cache/a.json .git-credentials .kube/config .docker/config.json
    .config/gh/hosts.yml .config/gcloud/credentials.db terraform.tfstate.backup .obsidian/app.json`;
  const open = `.env.example .env.sample .env.local.example .env.template .env.dist example.env app.sample.env
    environment.md .environment.md credentials.md src/config src/env.ts vite-env.d.ts id_rsa.pub cacert.pem
    .aws/task.json docs/config.json keyboard.ts .github/config.json src/id_rsa_parser.ts
    client_secret.example.json node_modules/b/.npmrc`;
  const protection = new Protection(NO_RULES);
  const isHidden = (path) => protection.restrictionOn(path) === "hidden";
  assert.deepEqual(hidden.split(/\s+/).filter((path) => !isHidden(path)), []);
  assert.deepEqual(open.split(/\s+/).filter(isHidden), []);
  assert.equal(new Protection({ ...NO_RULES, unprotect: [".npmrc"] }).restrictionOn(".npmrc"), undefined);
  assert.equal(new Protection({ ...NO_RULES, protect: [".env*"] }).restrictionOn(".env.example"), "hidden");
});

Deno.test("no credential survives in a settings file's copy, and every other line does", () => {
  const random = seeded();
  const plain = ["[core]", "\turl = git@host:a/b.git", "\turl = ssh://git@host/a", "_authToken=${NPM_TOKEN}", "a = b"];
  const placeholder = placeholderOf("GITHUB_TOKEN");
  plain.push(`url = https://x-access-token:${placeholder}@host/a`, `url = https://${placeholder}@host/a`);
  plain.push(`//host/:_authToken=${placeholder}`);
  const secret = ["//host/:_authToken=SECRET", "; _password = SECRET", 'npmAuthToken: "SECRET"', "\tpassword=SECRET"];
  const urls = ["https://SECRET@host/a", "HTTP://me:SECRET@host", "https://a@b:SECRET@host/", "ftp://me:SECRET@host"];
  urls.push(`https://${placeholder}:SECRET@host`, `https://me:SECRET${placeholder}@host`);
  secret.push(`password = SECRET=${placeholder}`, `password = ${placeholder} SECRET`);
  for (let round = 0; round < 200; round++) {
    const end = random.pick(["\n", "\r\n"]);
    const lines = random.list(8, () => random.pick([...plain, ...secret, `url = ${random.pick(urls)}`]));
    const kept = withoutCredentials(lines.map((line) => line + end).join(""));
    assert.doesNotMatch(kept, /SECRET/, `seed ${random.seed}`);
    const isPlain = (line) => plain.includes(line);
    assert.deepEqual(kept.split(end).filter(isPlain), lines.filter(isPlain), `seed ${random.seed}`);
  }
});

Deno.test("whatever the scan's bound, each secret is either found or lies in a folder that counts as unseen", async () => {
  const random = seeded();
  const folder = () => random.list(4, () => random.pick(["a", "b", "c", "node_modules"]));
  const paths = Array.from({ length: 150 }, (_, n) => [...folder(), random.chance(0.2) ? ".env" : `${n}`].join("/"));
  await using s = scratch(Object.fromEntries(paths.map((path) => [path, ""])));
  for (const maxEntries of [1, 10, 40, 80, 120, 10_000]) {
    const scan = new WorkspaceScan(s.workspace, new Protection(NO_RULES), { maxEntries });
    const { protectedPaths, unseen, complete } = await scan.current();
    const isDenied = (path) =>
      [...protectedPaths.hidden, ...unseen.paths].some((one) => `${path}/`.startsWith(`${one}/`));
    assert.deepEqual(paths.filter((path) => path.endsWith(".env") && !isDenied(s.at(path))), []);
    assert.equal(complete, maxEntries === 10_000);
    if (complete) assert.deepEqual(paths.filter((path) => !path.endsWith(".env") && isDenied(s.at(path))), []);
  }
});
