import assert from "node:assert/strict";
import {
  browserTest,
  button,
  consolePage,
  goTo,
  patientClient,
  PHONE,
  row,
  sees,
  WIDE,
} from "../../support/browser.ts";
import { codeOf } from "../../support/mcp_client.ts";
import { eventually } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const AXE = (await import("axe-core")).default.source;

/** Colours depend only on the scheme and the layout only on the width, so two of the four pairs cover both. */
async function assertAccessible(page, where) {
  if (!await page.evaluate("'axe' in globalThis")) await page.evaluate(AXE);
  for (const [colorScheme, size] of [["dark", PHONE], ["light", WIDE]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })");
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const found = serious.flatMap(({ id, nodes }) => nodes.map((node) => [id, node.html, node.failureSummary]));
    assert.deepEqual(found, [], `${where}, ${colorScheme}`);
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), size.width, where);
  }
}

browserTest("axe finds no serious fault in any view, empty or full, light or dark, wide or narrow", async (browser) => {
  await using s = scratch({ "a.md": "same\nred apple\n" });
  s.tool("broken", "export default {{");
  await using ui = await consolePage(browser, s);
  const { page } = ui;
  const check = async (text) => {
    await sees(page, text);
    await assertAccessible(page, text);
  };
  const empty = { Activity: "No calls yet", Changes: "No changes in", Permissions: "None.", Waiting: "Nothing is" };
  for (const [view, text] of Object.entries(empty)) {
    await goTo(page, view);
    await check(text);
  }

  await using mcp = await patientClient(s);
  await mcp.call("read_file", { path: "missing.md" });
  const called = mcp.call("write_file", { path: "a.md", content: "same\ngreen apple\u202e\n" });
  await check("green");
  await row(page, "a.md").click();
  await button(page, "Side by side").click();
  await check("What a yes changes");
  await button(page, "Always, for this tool").click();
  await called;
  await check("Approved.");

  await goTo(page, "Activity");
  await check("missing.md");
  await row(page, "a.md").click();
  await check("Approved by");
  await goTo(page, "Changes");
  await row(page, "a.md").click();
  await check("green");
  await button(page, "Undo…").click();
  await check("What will happen");
  await button(page, "Cancel").click();
  await goTo(page, "Tools");
  await check("Broken");
  await row(page, "search_files").click();
  await button(page, "Run").click();
  await check("Invalid input");
  await goTo(page, "Permissions");
  await check("Revoke");
  await button(page, "Sign out").click();
  await check("Sign in to the console");
});

browserTest("a whole job can be done by keyboard alone", async (browser) => {
  await using s = scratch();
  await using ui = await consolePage(browser, s);
  await using mcp = await patientClient(s);
  const { page, page: { keyboard } } = ui;
  const hasFocus = (target) => target.evaluate((element) => element === document.activeElement);
  const focusGoesTo = (target) => eventually(() => hasFocus(target), `${target} has the focus`);
  const isEnabled = (target) => eventually(() => target.isEnabled(), `${target} is enabled`);
  const tabTo = async (target) => {
    await isEnabled(target);
    for (let presses = 0; !await hasFocus(target); presses++) {
      assert.ok(presses < 40, `Tab does not reach ${target}`);
      await keyboard.press("Tab");
    }
    assert.equal(await target.evaluate((element) => getComputedStyle(element).outlineStyle), "solid");
  };
  const activate = (target) => tabTo(target).then(() => keyboard.press("Enter"));
  const view = (name) => activate(page.getByRole("navigation").getByRole("link", { name }));
  const detail = page.locator(".detail").getByRole("region");

  const first = mcp.call("write_file", { path: "first.md", content: "1" });
  await row(page, "first.md").waitFor();
  const second = mcp.call("write_file", { path: "second.md", content: "2" });
  await row(page, "second.md").waitFor();
  // A call that appeared by itself does not have the focus, so a stray key does not answer it.
  await isEnabled(button(page, "Yes"));
  await keyboard.press("y");
  await tabTo(row(page, "first.md"));
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await sees(detail, "second.md");
  await focusGoesTo(detail);
  await isEnabled(button(page, "Yes"));
  await keyboard.press("a");
  assert.equal(codeOf(await second), undefined);
  assert.equal(codeOf(await first), undefined);

  await view("Permissions");
  await activate(page.getByRole("button", { name: "Revoke" }));
  await sees(page.getByRole("region", { name: "Remembered approvals" }), "None.");

  const third = mcp.call("write_file", { path: "third.md", content: "3" });
  await view("Waiting");
  await tabTo(page.getByLabel("A sentence for the model"));
  await isEnabled(button(page, "No"));
  await keyboard.type("any day\n");
  assert.match((await third).content[0].text, /any day/);

  await view("Changes");
  await activate(button(page, "Undo…"));
  await sees(page, "What will happen");
  await keyboard.press("Escape");
  await focusGoesTo(button(page, "Undo…"));
  await keyboard.press("Enter");
  await activate(button(page, "Undo"));
  await activate(button(page, "Done"));
  assert.notEqual(s.exists("first.md"), s.exists("second.md"));

  await view("Tools");
  await tabTo(page.getByLabel("Find a tool"));
  await keyboard.type("get_time");
  await activate(row(page, "get_time"));
  await activate(button(page, "Run"));
  await sees(page, "Success");

  await view("Activity");
  await activate(row(page, "get_time"));
  await focusGoesTo(detail);
  await keyboard.press("Escape");
  await focusGoesTo(row(page, "get_time"));
});
