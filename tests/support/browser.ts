// The console's page in Chromium.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { openConsole } from "../../runtime/frontends/console/serve.ts";
import { connectMcp } from "./mcp_client.ts";
import { needs } from "./programs.ts";
import { atTerminal, needsTerminal } from "./running.ts";

/** Only so that a fault fails the test in place of hanging it. */
const PATIENCE_MS = 60_000;

export const WIDE = { width: 1280, height: 800 };
export const PHONE = { width: 375, height: 720 };

/** It resolves no name, and every address but loopback goes to a proxy that has none. */
export function launchBrowser() {
  const executablePath = Deno.env.get("PATH").split(delimiter).map((folder) => join(folder, "chromium"))
    .find(existsSync);
  assert.ok(executablePath, "chromium is not on the PATH.");
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--proxy-server=nowhere.invalid"];
  return chromium.launch({ executablePath, args });
}

/** A test that is given a browser of its own. */
export function browserTest(name, test) {
  const ignore = needs("chromium").ignore || needsTerminal().ignore;
  Deno.test(name, { ignore }, async () => {
    await using browser = await launchBrowser();
    await test(browser);
  });
}

/**
 * A browser profile, whose tabs share a sign-in. Its disposal fails the test if a page threw, broke the content
 * security policy, opened an alert or asked for anything from another host.
 */
export async function profileIn(browser, options = {}) {
  const context = await browser.newContext({ viewport: WIDE, locale: "en-US", ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on("dialog", (dialog) => faults.push(`alert: ${dialog.message()}`) && dialog.dismiss());
  context.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  context.on(
    "request",
    (request) => /^(https?:\/\/127\.0\.0\.1:|data:)/.test(request.url()) || faults.push(request.url()),
  );
  return {
    context,
    async open(url) {
      const page = await context.newPage();
      await page.goto(url);
      return page;
    },
    async [Symbol.asyncDispose]() {
      await context.close();
      assert.deepEqual(faults, []);
    },
  };
}

/** A console over a scratch folder, and a signed-in `page`. */
export async function consolePage(browser, s, { profile: profileOptions = {}, ...options } = {}) {
  await using stack = new AsyncDisposableStack();
  const served = stack.use(await openConsole({ workspace: s.workspace, tools: [s.tools], home: s.home, ...options }));
  const profile = stack.use(await profileIn(browser, profileOptions));
  const page = await profile.open(served.newLink());
  await page.getByRole("navigation").waitFor();
  const opened = stack.move();
  return { ...served, ...profile, page, [Symbol.asyncDispose]: () => opened.disposeAsync() };
}

/** The real `toolcrib ui`, at a terminal. */
export async function startConsole(s) {
  const terminal = atTerminal(s, "ui");
  const lastLink = () => terminal.output().match(/http:\S+/g).at(-1);
  await terminal.sees("stops the console");
  return {
    link: lastLink(),
    async newLink() {
      await terminal.send("\n");
      await terminal.sees("#code=");
      await terminal.sees("\n");
      return lastLink();
    },
    stop: () => terminal.send("\x03").then(() => terminal.finished),
    [Symbol.asyncDispose]: terminal[Symbol.asyncDispose],
  };
}

/** An MCP client whose calls wait for longer than any test takes, however busy the machine is. */
export async function patientClient(s, ...args) {
  s.env.TOOLCRIB_WAIT_SECONDS = "600";
  const mcp = await connectMcp(s, { args });
  const call = (name, input) => {
    const called = mcp.call(name, input, { timeout: 600_000 });
    // A call that is still waiting when the test ends must not hide the test's own failure.
    called.catch(() => {});
    return called;
  };
  return { ...mcp, call };
}

/** Waits until `text` is in sight. */
export function sees(within, text) {
  return within.getByText(text).filter({ visible: true }).first().waitFor();
}

export function button(within, name) {
  return within.getByRole("button", { name, exact: true });
}

/** The row of a list that holds `text`. */
export function row(page, text) {
  return page.locator(".row").filter({ hasText: text }).first();
}

export async function goTo(page, view) {
  await page.getByRole("navigation").getByRole("link", { name: view }).click();
  await page.locator("nav [aria-current]", { hasText: view }).waitFor();
}
