import assert from "node:assert/strict";
import { parkedIn } from "../../support/approvals.ts";
import { browserTest, button, consolePage, patientClient, row, sees } from "../../support/browser.ts";
import { codeOf, connectMcp } from "../../support/mcp_client.ts";
import { eventually } from "../../support/runtime.ts";
import { scratch } from "../../support/scratch.ts";

const write = (mcp, path, content = "one\n") => mcp.call("write_file", { path, content });
const hasTitle = (page, title) => eventually(async () => await page.title() === title, `the title is ${title}`);

browserTest("a call appears with its diff, and goes on after a yes", async (browser) => {
  await using s = scratch({ "plan.md": "# Plan\r\n\r\nShip it on Friday.\r\n" });
  await using ui = await consolePage(browser, s);
  await using mcp = await patientClient(s);
  const { page } = ui;
  await sees(page, "Nothing is waiting");
  assert.ok(!page.url().includes("code="));

  const called = write(mcp, "plan.md", "# Plan\r\n\r\nShip it on Monday.\r\n");
  await hasTitle(page, "(1) toolcrib");
  for (const text of ["toolcrib-tests (mcp)", "WRITE is ASK_USER", "make the changes shown"]) await sees(page, text);
  await page.locator("ins").waitFor();
  assert.deepEqual(await page.locator("del, ins").allTextContents(), ["Friday", "Monday"]);
  assert.equal(await page.locator(".patch .escape").count(), 0);
  const topOf = async (selector) => (await page.locator(selector).boundingBox()).y;
  assert.ok(await topOf("del") < await topOf("ins"));
  await button(page, "Side by side").click();
  await page.locator(".split ins").waitFor();
  assert.equal(await topOf("del"), await topOf("ins"));
  assert.match(s.read("plan.md"), /Friday/);

  await button(page, "Yes").click();
  assert.equal(codeOf(await called), undefined);
  assert.match(s.read("plan.md"), /Monday/);
  await sees(page, "Approved. The call goes on.");
  await hasTitle(page, "toolcrib");
});

browserTest("a no carries a sentence, and the same call can be asked again", async (browser) => {
  await using s = scratch();
  await using ui = await consolePage(browser, s);
  await using mcp = await patientClient(s);
  const { page } = ui;
  const declined = write(mcp, "notes/a.md");
  await page.getByLabel("A sentence for the model").fill("Say hello first.");
  await button(page, "No").click();
  assert.match((await declined).content[0].text, /Say hello first\./);
  assert.ok(!s.exists("notes/a.md"));

  const repeated = write(mcp, "notes/a.md");
  await button(page, "It is asked again").waitFor();
  await page.mouse.move(0, 0);
  await button(page, "Always, in notes/").click();
  assert.equal(codeOf(await repeated), undefined);
  assert.equal(codeOf(await write(mcp, "notes/b.md")), undefined);
});

browserTest("nothing moves under the pointer", async (browser) => {
  await using s = scratch();
  await using ui = await consolePage(browser, s);
  await using mcp = await patientClient(s);
  const { page } = ui;
  const first = write(mcp, "first.md");
  await button(page, "Yes").click();
  await first;

  // The pointer rests where Yes was, so the next calls are listed and not opened.
  const second = write(mcp, "second.md");
  await row(page, "second.md").waitFor();
  const third = write(mcp, "third.md");
  await row(page, "third.md").waitFor();
  await page.mouse.down();
  await page.mouse.up();
  await sees(page, "Approved. The call goes on.");
  assert.equal(await button(page, "Yes").count(), 0);

  await row(page, "third.md").hover();
  await sees(page.getByRole("region"), "second.md");
  const place = await row(page, "third.md").boundingBox();
  const parked = parkedIn(s);
  await parked.answer((await parked.list())[0], "no");
  await sees(row(page, "second.md"), "No longer waiting");
  assert.deepEqual(await row(page, "third.md").boundingBox(), place);
  await page.mouse.move(0, 0);
  await row(page, "second.md").waitFor({ state: "detached" });

  // A click on an answer in the moment when it appears does not count.
  await page.evaluate(() =>
    new MutationObserver((_, observer) => {
      const yes = document.querySelector(".answers:not([inert]) .primary");
      yes?.click();
      if (yes) observer.disconnect();
    }).observe(document.body, { childList: true, subtree: true })
  );
  await page.getByRole("link", { name: "Next call" }).click();
  await button(page, "No").click();
  assert.deepEqual([codeOf(await second), codeOf(await third)], ["DECLINED", "DECLINED"]);
});

browserTest("of two tabs that answer one call, one counts and the other is told", async (browser) => {
  await using s = scratch();
  await using ui = await consolePage(browser, s);
  await using mcp = await patientClient(s);
  const [watching, late] = [await ui.open(ui.url), await ui.open(ui.url)];
  const firstHasAnswered = Promise.withResolvers();
  await late.route("**/api/waiting/answer", (route) => firstHasAnswered.promise.then(() => route.continue()));
  const called = write(mcp, "a.md");
  await button(watching, "No").waitFor();
  await button(late, "No").click();
  await button(ui.page, "Yes").click();
  assert.equal(codeOf(await called), undefined);
  firstHasAnswered.resolve();
  await sees(late, "Your answer did not count.");
  await sees(watching, "This call was answered elsewhere");
  assert.equal(await button(watching, "No").count(), 0);
  assert.equal(s.read("a.md"), "one\n");
});

browserTest("a parked call opens from its link, and can no longer be answered once it expires", async (browser) => {
  await using s = scratch();
  s.env.TOOLCRIB_WAIT_SECONDS = "0";
  await using ui = await consolePage(browser, s);
  await using mcp = await connectMcp(s);
  const linkOf = async (path) => /http:\S+/.exec((await write(mcp, path)).content[0].text)[0];
  const [expiring, kept] = [await linkOf("expiring.md"), await linkOf("kept.md")];
  const { page } = ui;
  await page.goto(kept);
  await sees(page.getByRole("region"), "kept.md");
  await button(page, "Yes").click();
  await sees(page, "ask the model to repeat the call");
  assert.equal(codeOf(await write(mcp, "kept.md")), undefined);

  await page.goto(expiring);
  await sees(page.getByRole("region"), "expiring.md");
  const file = `${s.home}/state/parked/${expiring.split("/").at(-1)}.json`;
  Deno.writeTextFileSync(`${file}.new`, JSON.stringify({ ...JSON.parse(Deno.readTextFileSync(file)), expires: 1 }));
  await page.clock.setFixedTime(Date.now() + 16 * 60_000);
  Deno.renameSync(`${file}.new`, file);
  await sees(page, "This call expired without an answer.");
  assert.equal(await button(page, "Yes").count(), 0);
  await page.reload();
  await sees(page, "This call is not waiting");
  assert.ok(!s.exists("expiring.md"));
});

browserTest("a large diff and a long list of files are folded, and all of them can be reached", async (browser) => {
  await using s = scratch();
  s.tool(
    "scatter",
    `export default { description: "Write many files.", classification: "WRITE", preview: true,
      inputSchema: { type: "object" }, async execute(_, { files }) {
        await files.write("big.txt", Array.from({ length: 1200 }, (_, n) => "line " + n + "\\n").join(""));
        for (let n = 0; n < 150; n++) await files.write("small-" + n + ".txt", "small " + n + "\\n");
        return "written";
      } };`,
  );
  await using ui = await consolePage(browser, s);
  await using mcp = await patientClient(s);
  const { page } = ui;
  const called = mcp.call("scatter", {});
  await sees(page, "151 created");
  await sees(page, "small 0");
  await page.getByRole("button", { name: /big\.txt/, expanded: false }).click();
  await sees(page, "line 1199");
  assert.equal(await page.getByText("line 700").count(), 0);
  await page.getByRole("button", { name: "881 lines folded" }).click();
  await sees(page, "line 700");

  assert.equal(await page.locator(".file").count(), 100);
  await page.getByRole("button", { name: "51 more files" }).click();
  await sees(page, "small-149.txt");
  await page.getByLabel("Find a file").fill("SMALL-149");
  await page.getByRole("button", { name: /small-149/ }).click();
  await sees(page, "small 149");
  assert.equal(await page.locator(".file").count(), 1);
  await button(page, "Yes").click();
  assert.equal(codeOf(await called), undefined);
});

browserTest("the browser notifies of a call only when asked to, and only in the background", async (browser) => {
  await using s = scratch();
  await using ui = await consolePage(browser, s, { profile: { permissions: ["notifications"] } });
  await using mcp = await patientClient(s);
  const { page } = ui;
  await page.evaluate(() => {
    globalThis.notified = [];
    globalThis.Notification = class extends Notification {
      constructor(title, options) {
        super(title, options);
        notified.push(`${this.title}: ${this.body}`);
      }
    };
  });
  const arrives = async (path, hasFocus) => {
    await page.evaluate((hasFocus) => void (document.hasFocus = () => hasFocus), hasFocus);
    write(mcp, path);
    await row(page, path).waitFor();
  };
  await arrives("unasked.md", false);
  await button(page, "Notify").click();
  await page.getByRole("button", { name: "Notify", pressed: true }).waitFor();
  await arrives("seen.md", true);
  await arrives("unseen.md", false);
  assert.deepEqual(await page.evaluate("notified"), ["write_file needs your approval: unseen.md"]);
  await hasTitle(page, "(3) toolcrib");
});
