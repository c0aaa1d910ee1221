// These start the real command, at a terminal.
import assert from "node:assert/strict";
import { browserTest, button, goTo, patientClient, profileIn, row, sees, startConsole } from "../../support/browser.ts";
import { codeOf, rawMcp } from "../../support/mcp_client.ts";
import { CHECKOUT, run, scratch } from "../../support/scratch.ts";

const NOTE = { path: "a.md", content: "one\n" };

browserTest("a link signs one browser in, and signing out holds for all its tabs", async (browser) => {
  await using s = scratch();
  await using ui = await startConsole(s);
  const { origin } = new URL(ui.link);
  await using profile = await profileIn(browser);
  const page = await profile.open(`${origin}/#/permissions`);
  await sees(page, "Sign in to the console");
  await page.goto(ui.link);
  await sees(page, "Remembered approvals");
  assert.equal(page.url(), `${origin}/#/permissions`);
  const second = await profile.open(ui.link);
  await sees(second, "Nothing is waiting");

  await using stranger = await profileIn(browser);
  const other = await stranger.open(ui.link);
  await sees(other, "That link no longer works");
  await other.goto(await ui.newLink());
  await sees(other, "Nothing is waiting");

  await button(page, "Sign out").click();
  for (const tab of [page, second]) await sees(tab, "Sign in to the console");
  await other.reload();
  await sees(other, "Nothing is waiting");
});

browserTest("a call outlasts a restart of the console", async (browser) => {
  await using s = scratch();
  await using first = await startConsole(s);
  await using profile = await profileIn(browser);
  const page = await profile.open(first.link);
  await sees(page, "Nothing is waiting");
  await using mcp = await patientClient(s);
  const called = mcp.call("write_file", NOTE);
  await button(page, "Yes").waitFor();

  await first.stop();
  await sees(page, "The console is not answering");
  assert.equal(await button(page, "Yes").count(), 0);
  await using second = await startConsole(s);
  await sees(page, "This sign-in has ended");
  await profile.open(second.link);
  await button(page, "Yes").click();
  assert.equal(codeOf(await called), undefined);
  assert.equal(s.read("a.md"), "one\n");
});

browserTest("a call outlasts a restart of its server", async (browser) => {
  await using s = scratch();
  s.env.TOOLCRIB_WAIT_SECONDS = "300";
  await using ui = await startConsole(s);
  await using profile = await profileIn(browser);
  const page = await profile.open(ui.link);
  await sees(page, "Nothing is waiting");
  await using killed = rawMcp(s);
  await killed.initialize();
  killed.send({ id: 1, method: "tools/call", params: { name: "write_file", arguments: NOTE } });
  await sees(page, "The caller waits");
  killed.child.kill("SIGKILL");
  await sees(page, "Parked for");
  await button(page, "Yes").click();
  await sees(page, "ask the model to repeat the call");
  assert.ok(!s.exists("a.md"));
  await using mcp = await patientClient(s);
  assert.equal(codeOf(await mcp.call("write_file", NOTE)), undefined);
});

browserTest("the executable serves the whole console", async (browser) => {
  await using s = scratch({}, { start: (root) => [`${root}/toolcrib`] });
  const compile = ["task", "--quiet", "compile", "--launcher", "sh", "--output", s.program];
  const built = await run(Deno.execPath(), compile, { cwd: CHECKOUT, env: s.env });
  assert.equal(built.code, 0, built.stderr);
  await using ui = await startConsole(s);
  await using profile = await profileIn(browser);
  const page = await profile.open(ui.link);
  await sees(page, "Nothing is waiting");
  assert.ok(await page.locator(".brand img").evaluate((icon) => icon.decode().then(() => icon.naturalWidth)));
  await using mcp = await patientClient(s);
  const called = mcp.call("write_file", NOTE);
  await button(page, "Yes").click();
  assert.equal(codeOf(await called), undefined);
  for (const view of ["Activity", "Tools", "Changes"]) {
    await goTo(page, view);
    await row(page, "write_file").waitFor();
  }
  await button(page, "Undo…").click();
  await button(page, "Undo").click();
  await sees(page.getByRole("dialog"), "Undone.");
  assert.ok(!s.exists("a.md"));
});
