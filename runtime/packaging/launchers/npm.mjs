#!/usr/bin/env node
// The npm package's command. It starts the Deno of the `deno` package directly, so that signals reach it.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";
import process from "node:process";
import { fileURLToPath } from "node:url";

const deno = createRequire(import.meta.url)("deno/install_api.cjs").runInstall();
const host = fileURLToPath(new URL("payload/host/cli.js", import.meta.url));
const env = {
  ...process.env,
  TOOLCRIB_EXECUTABLE: fileURLToPath(import.meta.url),
  TOOLCRIB_LAUNCHER_PID: String(process.pid),
  DENO_NO_PACKAGE_JSON: "1",
  DENO_NO_UPDATE_CHECK: "1",
};
const args = ["run", "-A", "--no-config", "--no-lock", "--no-npm", host, ...process.argv.slice(2)];
const child = spawn(deno, args, { env, stdio: "inherit" });
// On Windows the child gets Ctrl-C from the console too, and passing it on would kill the child outright.
if (process.platform === "win32") { for (const signal of ["SIGINT", "SIGBREAK"]) process.on(signal, () => {}); }
else for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
