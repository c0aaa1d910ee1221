// The Arm build under qemu, as run.sh sets it up. Each start of Deno takes seconds there, so this is one front end's
// contract, and the code that depends on the processor.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { fetchDeno, targetNamed } from "../../runtime/packaging/target.ts";
import { FRONT_ENDS, keepsContract } from "../support/contract.ts";
import { SLOWDOWN } from "../support/running.ts";
import { CHECKOUT, run, scratch } from "../support/scratch.ts";

const ARM = Deno.env.get("TOOLCRIB_TEST_ARM");
const UNPACKED = Deno.makeTempDirSync({ prefix: "toolcrib-test-" });
addEventListener("unload", () => Deno.removeSync(UNPACKED, { recursive: true }));

/** Lets the build unpack itself, and stretches the two time limits that the start of an emulated Deno would exceed. */
async function unpackWithPatience() {
  const { code, stderr } = await run(join(ARM, "toolcrib"), ["--version"], { env: { TOOLCRIB_HOME: UNPACKED } });
  assert.equal(code, 0, stderr);
  const [root] = globSync(join(UNPACKED, "cache/versions/*"));
  const limits = globSync(join(root, "host/*.js")).find((file) => /describeMs: \d/.test(Deno.readTextFileSync(file)));
  Deno.writeTextFileSync(
    limits,
    Deno.readTextFileSync(limits).replace(/\b(describeMs|timeoutMs): /g, `$&${SLOWDOWN} * `),
  );
  return [join(root, "deno"), "run", "-A", "--no-config", "--no-lock", "--no-npm", join(root, "host/cli.js")];
}

const command = await unpackWithPatience();
const OPTIONS = { start: () => command, emptyCache: true };

Deno.test("the REPL keeps the contract", (t) => {
  // The rate limit counts a minute's calls, and the first call alone can take that long here.
  const step = (name, fn) => t.step({ name, fn, ignore: name.includes("rate limit") });
  return keepsContract({ step }, FRONT_ENDS["the REPL"], OPTIONS);
});

Deno.test("the numbers of system calls and flags are those in the kernel's headers for Arm", async () => {
  const headers = ["asm/fcntl.h", "asm-generic/unistd.h"]
    .map((name) => Deno.readTextFileSync(join(ARM, "root/usr/aarch64-linux-gnu/include", name))).join("");
  const defined = (name) => Number(new RegExp(`#define ${name}\\s+(\\d+)`).exec(headers)[1].replace(/^0/, "0o"));
  const walls = pathToFileURL(join(CHECKOUT, "runtime/sandbox/walls"));
  const code = `import { landlockFilter, SYSTEM_CALLS } from "${walls}/seccomp.ts";
    import { O_NOFOLLOW } from "${walls}/first_step.ts";
    const filter = [...landlockFilter({ network: false, isOffline: true, setsAttributes: false, onlyReads: true })];
    console.log(JSON.stringify({ ...SYSTEM_CALLS, O_NOFOLLOW, filter }));`;
  const { stdout } = await run(await fetchDeno(targetNamed("linux-arm64"), ARM), ["eval", "--no-config", code]);
  const { arch, O_NOFOLLOW, filter, ...calls } = JSON.parse(stdout);

  // AUDIT_ARCH_AARCH64 is the ELF number of the processor, with the bits for 64-bit and little-endian.
  assert.equal(arch, 183 + 0x80000000 + 0x40000000);
  assert.equal(O_NOFOLLOW, defined("O_NOFOLLOW"));
  for (const [name, number] of Object.entries(calls)) assert.equal(number, defined(`__NR_${name}`), name);
  const compared = filter.filter((_, index) => index % 2 === 1 && (filter[index - 1] & 0xffff) === 0x15);
  const attributeCalls = headers.match(/__NR_\w*(chmod|chown|setxattr|removexattr|utime)(at|nsat)?(?= \d)/g);
  assert.ok(attributeCalls.length >= 11);
  for (const name of attributeCalls) assert.ok(compared.includes(defined(name)), name);
});

Deno.test("bubblewrap passes the live probe", async () => {
  await using s = scratch({}, OPTIONS);
  const { ok, wall, probes } = JSON.parse((await s.cli(["doctor", "--json"])).stdout);
  assert.deepEqual([ok, wall, probes.filter(({ stopped }) => !stopped)], [true, "bubblewrap", []]);
});

Deno.test("hundreds of protected paths are hidden from a job, and what it removes is restored", async () => {
  const keys = Object.fromEntries(Array.from({ length: 320 }, (_, index) => [`keys/.env.${index}`, "secret"]));
  await using s = scratch({ ...keys, ".ssh/config": "secret", "sub/a.txt": "open", "sub/b.txt": "" }, OPTIONS);
  await using repl = FRONT_ENDS["the REPL"](s, "yolo");
  // A job runs within a checkpoint. With no overlay, toolcrib makes that many mounts through system calls of its own.
  const command = "cat sub/a.txt .ssh/config keys/.env.* 2> /dev/null; rm -r sub";
  const started = await repl.call("run_shell", { command, background: true });
  assert.ok(started.success, started.error);
  let job;
  do job = (await repl.call("shell_job", { action: "wait", job: started.data.job })).data; while (
    job.state === "running"
  );
  assert.deepEqual([job.output, s.exists("sub")], ["open", false]);
  assert.equal((await repl.call("undo_change", {})).success, true);
  assert.equal(s.read("sub/a.txt"), "open");
});
