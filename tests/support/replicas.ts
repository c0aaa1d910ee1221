// Replicas of a real `mcp --http` in one scratch folder (see scratch.ts), and a real nginx in front of them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { httpMcp } from "./mcp_client.ts";
import { needs } from "./programs.ts";
import { CHECKOUT } from "./scratch.ts";
import { useSharedCache } from "./shared_cache.ts";

/** Debian keeps it off an ordinary user's PATH. */
const DEBIAN_NGINX = "/usr/sbin/nginx";
const NGINX = existsSync(DEBIAN_NGINX) ? DEBIAN_NGINX : "nginx";

const usedPorts = new Set();

/** As `needs`, for a test that also starts nginx. */
export function needsNginx(...programs) {
  return needs(...NGINX === "nginx" ? ["nginx"] : [], ...programs);
}

/**
 * One replica. As on another machine, it has a cache of its own, and only the state folder and the workspace in common
 * with the rest. Each needs the same `--policy` in `args`.
 */
export async function startReplica(s, name, { args = [], env = {}, port = freePort() } = {}) {
  const home = join(s.root, `home-${name}`);
  if (!existsSync(join(home, "state"))) {
    Deno.mkdirSync(home, { recursive: true });
    Deno.mkdirSync(join(s.home, "state"), { recursive: true, mode: 0o700 });
    Deno.symlinkSync(join(s.home, "state"), join(home, "state"));
    useSharedCache(home);
  }
  const command = [s.program, ...s.cliArgs("mcp", "--http", String(port), "--replica", name, ...args)];
  const server = await httpMcp(s, { command, env: { ...env, TOOLCRIB_HOME: home } });
  return Object.assign(server, {
    name,
    port,
    async kill() {
      Deno.kill(server.child.pid, "SIGKILL");
      await server.exited;
    },
  });
}

/** The replicas of these names, all stopped on disposal. So is any that is added to the list. */
export async function startReplicas(s, names, optionsOf) {
  const started = await Promise.allSettled(names.map((name) => startReplica(s, name, optionsOf(name))));
  const replicas = started.flatMap(({ value }) => value ?? []);
  const stop = async () => void await Promise.all(replicas.map((replica) => replica[Symbol.asyncDispose]()));
  const failure = started.find(({ status }) => status === "rejected");
  if (!failure) return Object.assign(replicas, { [Symbol.asyncDispose]: stop });
  await stop();
  throw failure.reason;
}

/**
 * nginx with examples/deploy/nginx.conf as it is. It cannot pick a free port, so one that was free just now is tried.
 * With `tls`, which is a `cert` and a `key`, it serves https.
 */
export async function startNginx(s, replicas, { tls = undefined } = {}) {
  const folder = join(s.root, "nginx");
  Deno.mkdirSync(folder);
  Deno.copyFileSync(join(CHECKOUT, "examples/deploy/nginx.conf"), join(folder, "nginx.conf"));
  const upstream = replicas.map(({ port }) => `server 127.0.0.1:${port} fail_timeout=2s;\n`);
  Deno.writeTextFileSync(join(folder, "replicas.conf"), upstream.join(""));
  // The usual places are root's.
  const places = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};\n`);
  for (const name of tls ? ["cert", "key"] : []) Deno.writeTextFileSync(join(folder, `${name}.pem`), tls[name]);
  const secure = tls ? " ssl;\nssl_certificate cert.pem;\nssl_certificate_key key.pem" : "";
  for (let tries = 1;; tries++) {
    const port = freePort();
    Deno.writeTextFileSync(
      join(folder, "listen.conf"),
      `listen 127.0.0.1:${port}${secure};\naccess_log off;\n${places.join("")}`,
    );
    const settings = "daemon off; pid nginx.pid; error_log stderr notice;";
    const child = spawn(NGINX, ["-p", folder, "-c", join(folder, "nginx.conf"), "-e", "stderr", "-g", settings]);
    const exited = once(child, "close");
    const started = Promise.withResolvers();
    let log = "";
    child.stderr.on("data", (chunk) => {
      if (log.length < 100_000 && (log += chunk).includes("start worker process")) started.resolve(true);
    });
    if (await Promise.race([started.promise, exited.then(() => false)])) {
      return {
        url: `${tls ? "https" : "http"}://127.0.0.1:${port}/mcp`,
        async [Symbol.asyncDispose]() {
          child.kill("SIGTERM");
          await exited;
        },
      };
    }
    if (tries === 3 || !log.includes("Address already in use")) throw new Error(`nginx did not start.\n${log}`);
  }
}

/** Below the range from which the system hands out ports, so that no other program gets that of a killed replica. */
function freePort() {
  while (true) {
    const port = 10_000 + Math.floor(Math.random() * 10_000);
    try {
      if (usedPorts.has(port)) continue;
      Deno.listen({ hostname: "127.0.0.1", port }).close();
      usedPorts.add(port);
      return port;
    } catch (error) {
      if (!(error instanceof Deno.errors.AddrInUse)) throw error;
    }
  }
}
