// A real host with an empty environment, its own home folder, and a scripted model. It may run only without a network.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { assertLoopbackOnly } from "../../support/loopback_only.ts";
import { run, scratch } from "../../support/scratch.ts";
import { HOST_FOLDERS } from "./install.ts";
import { scriptedModel } from "./scripted_model.ts";

assertLoopbackOnly();

const DENO_DIR = JSON.parse((await run(Deno.execPath(), ["info", "--json"])).stdout).denoDir;
/** Only so that a fault fails the test in place of hanging it. */
const WATCHDOG_MS = 180_000;

/** For each host: its own settings, with no update check and no telemetry, and where toolcrib's entry goes. */
const HOSTS = {
  codex: {
    settings: (url) => ({
      ".codex/config.toml": `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.scripted = { name = "scripted", base_url = "${url}/v1", wire_api = "responses" }
`,
    }),
    env: () => ({}),
    entry: "../user/.codex/config.toml",
  },
  gemini: {
    settings: () => ({
      ".gemini/settings.json": JSON.stringify({
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        security: { auth: { selectedType: "gemini-api-key" } },
        telemetry: { enabled: false },
      }),
    }),
    env: (url) => ({ GEMINI_API_KEY: "none", GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_TRUST_WORKSPACE: "true" }),
    entry: ".gemini/settings.json",
  },
  opencode: {
    settings: (url) => ({
      ".config/opencode/opencode.json": JSON.stringify({
        autoupdate: false,
        share: "disabled",
        model: "scripted/one",
        provider: {
          scripted: { npm: "@ai-sdk/openai-compatible", options: { baseURL: `${url}/v1` }, models: { one: {} } },
        },
      }),
    }),
    env: () => ({ OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_DEFAULT_PLUGINS: "1" }),
    entry: "opencode.json",
  },
};

export async function realHost(name, files) {
  const { settings, env: ownEnv, entry } = HOSTS[name];
  const s = scratch(files);
  const model = scriptedModel();
  const home = join(s.root, "user");
  for (const [path, text] of Object.entries(settings(model.url))) s.write(join(home, path), text);
  // toolcrib runs from source, and must find its packages though the host passes on few variables.
  Deno.mkdirSync(dirname(join(home, ".cache/deno")));
  Deno.symlinkSync(DENO_DIR, join(home, ".cache/deno"));
  const env = { HOME: home, PATH: [...HOST_FOLDERS, Deno.env.get("PATH")].join(":"), ...ownEnv(model.url) };
  const printed = await s.cli(["mcp", "--print-config", name]);
  const started = [];

  /** `text` is the printed configuration, or what a user has made of it. */
  const configure = (text = printed.stdout) => s.write(entry, (s.exists(entry) ? s.read(entry) : "") + text);
  const start = (...args) => {
    const child = spawn(name, args, { cwd: s.workspace, env, timeout: WATCHDOG_MS, killSignal: "SIGKILL" });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => output += chunk);
    const exited = once(child, "exit").then(([code]) => ({ code, output }));
    exited.then(({ code }) => model.abandon(`${name} exited with ${code}:\n${output}`));
    started.push({ child, exited });
    return { child, exited };
  };
  return {
    s,
    model,
    printed: printed.stdout,
    configure,
    start,
    /** Runs the command that `--print-config` offers in place of the file. */
    async addByCommand() {
      const [command] = printed.stderr.match(/(?<=^ {2}).*/m);
      const { code, stderr } = await run("sh", ["-c", command], { cwd: s.workspace, env, clearEnv: true });
      assert.equal(code, 0, stderr);
    },
    async [Symbol.asyncDispose]() {
      for (const { child } of started) child.kill();
      await Promise.all(started.map(({ exited }) => exited));
      await model[Symbol.asyncDispose]();
      await s[Symbol.asyncDispose]();
    },
  };
}
