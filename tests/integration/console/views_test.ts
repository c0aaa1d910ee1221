import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { browserTest, button, consolePage, goTo, patientClient, row, sees } from "../../support/browser.ts";
import { codeOf } from "../../support/mcp_client.ts";
import { eventually, processesWith, toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const ONE_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

const hasRows = (page, count) => eventually(async () => await page.locator(".row").count() === count, `${count} rows`);

browserTest("Activity follows the log, filters it, and says whether it verifies", async (browser) => {
  await using s = scratch({ "pear.md": "one", "plum.md": "two" });
  await using ui = await consolePage(browser, s);
  await using mcp = await patientClient(s);
  const { page } = ui;
  await goTo(page, "Activity");
  await sees(page, "No calls yet");
  await mcp.call("read_file", { path: "pear.md" });
  await mcp.call("read_file", { path: "missing.md" });
  await page.getByRole("img", { name: "1 succeeded, 1 failed" }).waitFor();
  await sees(page, "The chain verifies");

  await row(page, "pear.md").hover();
  const place = await row(page, "pear.md").boundingBox();
  await mcp.call("word_count", { path: "plum.md" });
  await sees(page, "1 new");
  assert.deepEqual(await row(page, "pear.md").boundingBox(), place);
  await page.mouse.move(0, 0);
  await hasRows(page, 3);

  await page.getByLabel("Search the log").fill("PLUM");
  await hasRows(page, 1);
  await page.getByLabel("Tool", { exact: true }).selectOption("read_file");
  await page.getByRole("link", { name: "Clear the filters" }).click();
  await hasRows(page, 3);
  await page.getByLabel("Outcome").selectOption("NOT_FOUND");
  await hasRows(page, 1);
  await row(page, "missing.md").click();
  await page.reload();
  await sees(page.getByRole("region"), "toolcrib-tests (mcp)");
  await hasRows(page, 1);

  for (let n = 0; n < 100; n++) await mcp.call("get_time");
  await goTo(page, "Activity");
  await sees(page, "103 records");
  await hasRows(page, 100);
  await button(page, "Older").click();
  await row(page, "pear.md").waitFor();
  await hasRows(page, 3);
  await page.getByLabel("Outcome").selectOption("NOT_FOUND");
  await hasRows(page, 1);
  await page.getByLabel("Outcome").selectOption("");
  await hasRows(page, 100);

  const [log] = globSync(`${s.home}/state/audit/*.jsonl`);
  Deno.writeTextFileSync(log, Deno.readTextFileSync(log).replace("pear.md", "lime.md"));
  await button(page, "The chain verifies").click();
  await sees(page.getByRole("dialog"), "The record was edited.");
});

browserTest("Changes shows diffs, undoes, redoes, explains a conflict, and undoes several as one", async (browser) => {
  await using s = scratch({ "a.md": "red apple\n" });
  await using ui = await consolePage(browser, s);
  await using mcp = await patientClient(s, "--policy", "yolo");
  const { page } = ui;
  const dialog = page.getByRole("dialog");
  const confirm = async (verb) => {
    await button(dialog, verb).click();
    await sees(dialog, `${verb}ne.`);
    await sees(dialog, "What happened");
    await button(dialog, "Done").click();
  };
  await goTo(page, "Changes");
  await sees(page, "No changes in this workspace");
  await mcp.call("write_file", { path: "a.md", content: "green apple\n" });
  await page.locator("ins", { hasText: "green" }).waitFor();

  await button(page, "Undo…").click();
  await dialog.locator("ins", { hasText: "red" }).waitFor();
  await button(dialog, "Undo").dispatchEvent("click", { detail: 2 });
  assert.ok(await button(dialog, "Undo").isEnabled(), "A double click's second half must not confirm.");
  await confirm("Undo");
  assert.equal(s.read("a.md"), "red apple\n");
  await button(page, "Redo…").click();
  await confirm("Redo");
  assert.equal(s.read("a.md"), "green apple\n");

  await mcp.call("run_shell", { command: "echo ripe >> a.md; echo new > b.md" });
  await row(page, "run_shell").waitFor();
  await button(page, "Undo…").click();
  await sees(dialog, "an undo never overwrites later work");
  assert.match(await dialog.getByRole("alert").textContent(), /a\.md/);
  assert.ok(await button(dialog, "Undo").isDisabled());
  await button(dialog, "Done").click();

  // A change that comes after the dry run was not shown, so it is not taken back unseen.
  await button(page, "Undo everything since here…").click();
  await sees(dialog, "b.md");
  await mcp.call("write_file", { path: "c.md", content: "late\n" });
  await button(dialog, "Undo").click();
  await dialog.getByRole("alert").waitFor();
  assert.ok(s.exists("b.md"));
  assert.doesNotMatch(await dialog.textContent(), /or undo everything since here/);
  await button(dialog, "Done").click();

  await button(page, "Undo everything since here…").click();
  await confirm("Undo");
  assert.deepEqual([s.read("a.md"), s.exists("b.md"), s.exists("c.md")], ["red apple\n", false, false]);

  await row(page, "run_shell").click();
  await page.getByRole("heading", { name: "Change 4" }).waitFor();
  await button(page, "Redo…").click();
  await sees(dialog, /took back \d changes as one/);
  await button(dialog, "Cancel").click();

  await page.getByRole("link", { name: "Show in Activity" }).click();
  await sees(page.getByRole("region"), "echo ripe");
  await row(page, "Dry run").waitFor();
  await page.getByRole("link", { name: "Show the diff" }).click();
  await sees(page.locator(".code.added"), "ripe");
});

browserTest("Changes opens where the client works, and can show another workspace", async (browser) => {
  await using s = scratch({ "../elsewhere/a.md": "old\n" });
  await using ui = await consolePage(browser, s);
  await using mcp = await patientClient(s, "--policy", "yolo", "--workspace", s.at("../elsewhere"));
  await goTo(ui.page, "Changes");
  await sees(ui.page, "No changes in this workspace");
  await mcp.call("write_file", { path: "a.md", content: "new\n" });
  await row(ui.page, "change a.md").waitFor();
  await ui.page.getByLabel("Workspace").selectOption(s.workspace);
  await sees(ui.page, "No changes in this workspace");
});

browserTest("an undo that a rule asks about is answered in its dialog", async (browser) => {
  await using s = scratch({ "../ask.yaml": "rules: [{ tool: undo_change, permission: ASK_USER }]" });
  await s.call("write_file", { path: "a.md", content: "one\n" }, ["--policy", "yolo"]);
  await using ui = await consolePage(browser, s, { policy: s.at("../ask.yaml") });
  const dialog = ui.page.getByRole("dialog");
  await goTo(ui.page, "Changes");
  await button(ui.page, "Undo…").click();
  await button(dialog, "Undo").click();
  await sees(dialog, "What a yes changes");
  assert.ok(s.exists("a.md"));
  await button(dialog, "Yes").click();
  await sees(dialog, "Undone.");
  assert.ok(!s.exists("a.md"));
});

browserTest("Tools lists broken files, explains a tool, and tries it through the gate", async (browser) => {
  await using s = scratch({ "../policy.yaml": "tools: { delete_path: DENY }", "kept.md": "kept" });
  s.tool("echo", "export default {{");
  await using ui = await consolePage(browser, s, { policy: s.at("../policy.yaml") });
  const { page } = ui;
  const field = (name) => page.getByLabel(name, { exact: true });
  const result = page.getByRole("status", { name: "Result" });
  const open = async (name) => {
    await page.getByLabel("Find a tool").fill(name);
    await page.locator(".row", { has: page.getByText(name, { exact: true }) }).click();
    await page.getByRole("heading", { name, exact: true }).waitFor();
  };
  await goTo(page, "Tools");
  await row(page, "Broken").click();
  await sees(page, "Why it did not load");

  const properties = { count: { type: "integer" }, loud: { type: "boolean" }, pin: { type: "string" } };
  const fields = { inputSchema: { type: "object", properties, required: ["count"] }, sensitive: ["pin"] };
  s.tool("echo", toolSource(fields, "({ count, loud }) => `twice ${count * 2}, ${typeof loud}`"));
  await open("echo");
  await page.getByText("Source", { exact: true }).click();
  await sees(page, "count * 2");
  await button(page, "Run").click();
  await sees(result, "Invalid input");
  assert.equal(await field("pin").getAttribute("type"), "password");
  await field("count").fill("21");
  await field("loud").selectOption("false");
  await button(page, "Run").click();
  await sees(result, "twice 42, boolean");
  await button(page, "As JSON").click();
  assert.deepEqual(JSON.parse(await field("Arguments").inputValue()), { count: 21, loud: false });
  await field("Arguments").fill('{ "count": 4, "other": 1 }');
  await button(page, "As JSON").click();
  await sees(result, "No field can hold this other");
  await field("Arguments").fill('{ "count": 4 }');
  await button(page, "As JSON").click();
  assert.deepEqual([await field("count").inputValue(), await field("loud").inputValue()], ["4", ""]);

  await open("edit_file");
  await sees(page, '[{"old":"","new":""}]');

  await open("delete_path");
  await sees(page, /^tools\.delete_path is DENY.*policy\.yaml/);
  await field("path").fill("kept.md");
  await button(page, "Run").click();
  await sees(result, "Denied");
  assert.ok(s.exists("kept.md"));

  s.write("dot.png", Uint8Array.from(atob(ONE_PIXEL), (char) => char.charCodeAt(0)));
  await open("read_file");
  await field("path").fill("dot.png");
  await button(page, "Run").click();
  assert.equal(await result.getByRole("img").evaluate((image) => image.decode().then(() => image.naturalWidth)), 1);

  await open("write_file");
  await field("path").fill("new.md");
  await field("content").fill("one\ntwo\n");
  await button(page, "Dry run").click();
  await sees(result.locator(".code.added"), "two");
  await button(page, "Run").click();
  await button(page.getByRole("dialog"), "Close").click();
  await sees(result, "The call was cancelled.");
  await eventually(async () => await page.title() === "toolcrib");
  assert.ok(!s.exists("new.md"));
  await button(page, "Run").click();
  await button(page.getByRole("dialog"), "Yes").click();
  await sees(result, "Success");
  assert.equal(s.read("new.md"), "one\ntwo\n");
});

browserTest("Permissions revokes an approval and a folder's trust, and stops a job", async (browser) => {
  await using s = scratch();
  await using ui = await consolePage(browser, s);
  await using mcp = await patientClient(s);
  const { page } = ui;
  const card = (name) => page.getByRole("region", { name, exact: true });
  const job = { command: `sleep 600; echo ${s.root}/job`, background: true };
  const started = mcp.call("run_shell", job);
  await button(page, "Always, for this command").click();
  assert.equal(codeOf(await started), undefined);
  await goTo(page, "Permissions");
  await sees(card("The wall"), /bubblewrap|Landlock|flags/);
  await s.cli(["trust"]);
  await sees(card("Trusted folders"), s.workspace);
  await eventually(() => processesWith(`${s.root}/job`).length > 0);

  const stop = card("Running jobs").getByRole("button", { name: "Stop" });
  const place = await stop.boundingBox();
  await card("Remembered approvals").getByRole("button", { name: "Revoke" }).click();
  await sees(card("Remembered approvals"), "Revoked");
  assert.deepEqual(await stop.boundingBox(), place);
  await stop.click();
  await eventually(() => processesWith(`${s.root}/job`).length === 0);
  await card("Trusted folders").getByRole("button", { name: "Revoke" }).click();
  await page.mouse.move(0, 0);
  for (const name of ["Remembered approvals", "Trusted folders", "Running jobs"]) await sees(card(name), "None.");

  const askedAgain = mcp.call("run_shell", job);
  await goTo(page, "Waiting");
  await button(page, "No").click();
  assert.equal(codeOf(await askedAgain), "DECLINED");
});
