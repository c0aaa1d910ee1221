import assert from "node:assert/strict";
import { auditRecords } from "../../../runtime/host/admin/audit.ts";
import { CertificateAuthority } from "../../../runtime/sandbox/network/certificate_authority.ts";
import { button, goTo, launchBrowser, profileIn, sees } from "../../support/browser.ts";
import { accept, codeOf, connectMcp } from "../../support/mcp_client.ts";
import { needsNginx, startNginx, startReplicas } from "../../support/replicas.ts";
import { scratch } from "../../support/scratch.ts";
import { teamProvider } from "../../support/sign_in.ts";
import { valkey } from "../../support/valkey.ts";

const needed = needsNginx("chromium", "valkey-server");

async function signIn(page, account) {
  await button(page, "Sign in").click();
  await page.locator("[name=login]").fill(account);
  await page.locator("[name=password]").fill("any");
  await page.locator("[type=submit]").click();
  await button(page, "Continue").click();
}

Deno.test("an approver answers in a browser, through nginx with TLS and two replicas on Valkey", needed, async () => {
  await using s = scratch({ "a.md": "red apple\n" });
  await using store = await valkey();
  await using provider = await teamProvider();
  const auth = { approvers: { claim: "groups", value: "leads" }, console: { clientSecret: "${CONSOLE_SECRET}" } };
  const policy = { features: { edit: {}, research: { preset: "read_only" } }, store: { url: "${VALKEY_URL}" } };
  const writePolicy = (url) => s.write("../policy.json", JSON.stringify({ ...policy, auth: provider.auth(url, auth) }));
  const env = { CONSOLE_SECRET: "a secret", VALKEY_URL: store.url, TOOLCRIB_WAIT_SECONDS: "600" };
  const args = ["--policy", writePolicy("https://tools.example/mcp")];
  await using replicas = await startReplicas(s, ["one", "two"], () => ({ args, env }));
  const tls = await (await CertificateAuthority.create(3_600_000)).identityOf("127.0.0.1");
  await using nginx = await startNginx(s, replicas, { tls });
  writePolicy(nginx.url);
  provider.addConsole(nginx.url, { secret: env.CONSOLE_SECRET });

  const token = await provider.token("ann", nginx.url);
  const onForm = () => accept({ decision: "yes" });
  const clientOf = ({ url }) => connectMcp(s, { url, token, generation: "2026", onForm });
  await using first = await clientOf(replicas[0]);
  await using second = await clientOf(replicas[1]);
  const write = (client, content) => client.call("write_file", { path: "a.md", content }, { timeout: 600_000 });
  const parked = await write(first, "green apple\n");
  assert.equal(codeOf(parked), "APPROVAL_REQUIRED");
  const [link] = /https:\S+/.exec(parked.content[0].text);

  await using browser = await launchBrowser();
  await using annProfile = await profileIn(browser, { ignoreHTTPSErrors: true });
  await using leaProfile = await profileIn(browser, { ignoreHTTPSErrors: true });
  const ann = await annProfile.open(link);
  await signIn(ann, "out");
  await sees(ann, "out@example.com has no access here");
  await annProfile.context.clearCookies();
  await signIn(ann, "ann");
  await sees(ann, "Only an approver other than the caller");
  assert.equal(ann.url(), link);
  assert.equal(await button(ann, "Yes").count(), 0);

  const lea = await leaProfile.open(link.replace(/\/#.*/, ""));
  await signIn(lea, "lea");
  await sees(lea, "ann@example.com, from");
  await button(lea, "Yes").click();
  await sees(lea, "Approved.");
  assert.equal(codeOf(await write(second, "green apple\n")), undefined);

  // Whichever replica has the approver's page, the calls of both wait for it.
  for (const [n, client] of [first, second].entries()) {
    const writing = write(client, `pear ${n}\n`);
    await lea.mouse.move(0, 0);
    await sees(lea, `pear ${n}`);
    await button(lea, "Yes").click();
    assert.equal(codeOf(await writing), undefined);
    await sees(lea, "The call goes on.");
  }
  assert.equal(s.read("a.md"), "pear 1\n");
  const approved = auditRecords({ home: s.home, outcome: "success" }).map(({ approvedBy }) => approvedBy);
  assert.deepEqual(approved, Array(3).fill("lea@example.com (console)"));

  await replicas[0].kill();
  await goTo(ann, "Changes");
  await sees(ann, "change a.md");
  await button(ann, "Sign out").click();
  await sees(ann, "Sign in to the console");

  // A code that another tab asked for is not used.
  await ann.goto(link.replace(/#.*/, "?code=a&state=b"));
  await sees(ann, "did not begin in this tab");
});
