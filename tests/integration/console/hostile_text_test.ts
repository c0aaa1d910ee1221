import assert from "node:assert/strict";
import { browserTest, button, consolePage, goTo, PHONE, row, sees } from "../../support/browser.ts";
import { rawMcp } from "../../support/mcp_client.ts";
import { toolSource } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

/** Markup, a terminal's escape, a change of direction and a zero width. It can be a file's name. */
const hostile = (where) => `${where}<img id=made src=x onerror=alert(1)>\x1b[2J\u202egpj\u200b`;
const asShown = (where) => `${where}<img id=made src=x onerror=alert(1)>\\u001b[2J\\u202egpj\\u200b`;

/** Waits for each of the texts, and checks that nothing on the page has become markup, hides, or widens it. */
async function assertInert(page, ...places) {
  for (const where of places) await sees(page.locator("main"), asShown(where));
  const found = await page.evaluate(() => {
    const labels = [...document.querySelectorAll("*")].flatMap((element) =>
      ["title", "aria-label", "placeholder"].map((name) => element.getAttribute(name))
    );
    return {
      made: document.querySelectorAll("#made").length,
      hidden: [document.documentElement.textContent, ...labels].join().match(/.{0,30}(?![\n\t])[\p{Cc}\p{Cf}]/gu),
      overflows: [...document.querySelectorAll("html, .detail-body, .scroll")]
        .some((box) => box.scrollWidth > box.clientWidth),
    };
  });
  assert.deepEqual(found, { made: 0, hidden: null, overflows: false }, page.url());
}

browserTest("what a model, a client or a tool wrote stays visible text in every view", async (browser) => {
  await using s = scratch({ [hostile("file")]: `${hostile("old")}\n` }, { name: hostile("folder") });
  s.env.TOOLCRIB_WAIT_SECONDS = "600";
  const properties = {
    [hostile("field")]: { type: "string", description: hostile("help"), default: hostile("default") },
    choice: { enum: [hostile("choice")] },
    fail: { type: "boolean" },
  };
  const [error, key, value, log] = ["error", "key", "value", "source"].map((where) => JSON.stringify(hostile(where)));
  const execute = `({ fail }) => { if (fail) throw new Error(${error}); return { [${key}]: ${value} }; }`;
  const fields = { description: hostile("description"), inputSchema: { type: "object", properties } };
  s.tool("odd", toolSource({ ...fields, classification: "WRITE" }, execute, `// ${log}`));
  s.tool("throws", `throw new Error(${JSON.stringify(hostile("problem"))});`);
  await using ui = await consolePage(browser, s, { profile: { viewport: PHONE } });
  const { page } = ui;
  await using mcp = rawMcp(s);
  const clientInfo = { name: hostile("client"), version: "1" };
  await mcp.request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
  mcp.send({ method: "notifications/initialized" });
  const answers = async (name, args, answer, ...places) => {
    const called = mcp.request("tools/call", { name, arguments: args });
    called.catch(() => {});
    await goTo(page, "Waiting");
    await row(page, name).waitFor();
    await assertInert(page, "client");
    await row(page, name).click();
    await assertInert(page, "client", "folder", ...places);
    await button(page, "More").click();
    await button(page, answer).click();
    await called;
  };

  const content = `${hostile("new")}\n${"w".repeat(20_000)}\n`;
  await answers("write_file", { path: hostile("file"), content }, "Always, for this tool", "file", "old", "new");
  assert.equal(s.read(hostile("file")), content);
  await answers("odd", { [hostile("field")]: hostile("argument"), fail: true }, "Yes", "field", "argument");
  const command = `sleep 600 # ${hostile("command")}${"\n".repeat(300)}echo last`;
  await answers("run_shell", { command, background: true }, "Always, for this command", "command");
  await sees(page, "[299 blank lines]");
  await mcp.request("tools/call", { name: hostile("unknown"), arguments: {} });
  await s.cli(["trust"]);

  await goTo(page, "Activity");
  await assertInert(page, "unknown", "file", "command");
  await row(page, "odd").click();
  await page.getByText("The whole record").click();
  await assertInert(page, "error", "field", "argument", "client", "folder");

  await goTo(page, "Changes");
  await row(page, "write_file").click();
  await assertInert(page, "file", "old", "new", "client");
  await button(page, "Undo…").click();
  await sees(page.getByRole("dialog"), asShown("file"));
  await assertInert(page);
  await button(page, "Cancel").click();

  await goTo(page, "Tools");
  await row(page, "throws").click();
  await assertInert(page, "problem");
  await page.getByRole("link", { name: "Back to the list" }).click();
  await row(page, "odd").click();
  await page.getByText("Source", { exact: true }).click();
  await page.getByLabel("choice", { exact: true }).selectOption({ label: asShown("choice") });
  await button(page, "Run").click();
  await button(page.getByRole("dialog"), "Yes").click();
  await assertInert(page, "description", "field", "help", "source", "key", "value");

  await goTo(page, "Permissions");
  await assertInert(page, "command", "folder", "client");

  await page.goto(`${ui.url}/#/tools/${encodeURIComponent(hostile("address"))}%`);
  await assertInert(page, "address");
});
