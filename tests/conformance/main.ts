// Runs the official conformance suite of each generation against a real server. Fails on any surprise, good or bad.
import { cpSync, globSync, rmSync, watch } from "node:fs";
import { dirname, join } from "node:path";
import { connectMcp, GENERATIONS, httpMcp } from "../support/mcp_client.ts";
import { toolSource } from "../support/runtime.ts";
import { CHECKOUT, run, scratch } from "../support/scratch.ts";
import { EXPECTED } from "./expected.ts";

const SUITES = {
  2025: ["npm:@modelcontextprotocol/conformance@0.1.16", "server", "--suite", "all"],
  2026: ["npm:@modelcontextprotocol/conformance@0.2.0-alpha.12", "server", "--requirements", "2026-07-28"],
};

/** The suite triggers a change three times. */
const SPARE_TOOLS = 3;
const POLICY = "tools: { test_input_required_result_elicitation: ASK_USER, test_trigger_tool_change: APPROVE }";

/** The checks that each scenario failed or warned of, by the scenario's name. */
async function runSuite(generation) {
  await using s = scratch();
  cpSync(join(CHECKOUT, "tests/conformance/plugin"), join(s.home, "plugins/conformance"), { recursive: true });
  cpSync(join(CHECKOUT, "tests/conformance/tools"), s.tools, { recursive: true });
  for (let i = 0; i < SPARE_TOOLS; i++) s.tool(`spare_${i}`, toolSource({}));
  await using server = await httpMcp(s, { args: ["--policy", s.write("../policy.yaml", POLICY)] });
  using _watcher = watchForTrigger(s);
  await warmUp(s, server.url);
  const results = join(s.root, "results");
  const args = ["run", "-A", "--no-config", ...SUITES[generation], "--url", server.url, "-o", results];
  const { stdout, stderr } = await run(Deno.execPath(), args, { cwd: s.root });
  const files = globSync("*/checks.json", { cwd: results });
  if (files.length === 0) throw new Error(`The ${generation} suite ran nothing.\n${stdout}${stderr}`);
  return new Map(
    files.sort().map((file) => [
      dirname(file).replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ""),
      JSON.parse(Deno.readTextFileSync(join(results, file))).filter(({ status }) => /FAILURE|WARNING/.test(status)),
    ]),
  );
}

/** The other half of test_trigger_tool_change: each file that it leaves removes a tool. */
function watchForTrigger(s) {
  const watcher = watch(s.workspace, () => {
    globSync("*.trigger", { cwd: s.workspace }).forEach((_, i) =>
      rmSync(join(s.tools, `spare_${i}.ts`), { force: true })
    );
  });
  return { [Symbol.dispose]: () => watcher.close() };
}

/** Two checks wait only half a second for a reply, which is too little for a cold tool on a busy machine. */
async function warmUp(s, url) {
  await using mcp = await connectMcp(s, { generation: "2026", url });
  const fixtures = globSync("[!_]*.ts", { cwd: s.tools }).map((file) => file.replace(/\.ts$/, ""));
  await mcp.tools((tools) => fixtures.every((name) => name in tools));
  for (const name of ["test_streaming_elicitation", "test_logging_tool"]) await mcp.call(name);
}

function surprises(outcomes, expected) {
  const unmet = new Set(Object.keys(expected));
  const found = [];
  for (const [scenario, checks] of outcomes) {
    for (const { id, errorMessage = "" } of checks) {
      const entry = [`${scenario}:${id}`, scenario].find((name) => name in expected);
      if (entry) unmet.delete(entry);
      else found.push(`${scenario}:${id} fails: ${errorMessage}`);
    }
  }
  return [...found, ...Array.from(unmet, (entry) => `${entry} is in expected.ts, but passed or did not run`)];
}

for (const generation of GENERATIONS) {
  const outcomes = await runSuite(generation);
  const found = surprises(outcomes, EXPECTED[generation]);
  const passed = [...outcomes.values()].filter((checks) => checks.length === 0).length;
  for (const line of found) console.error(`  ${line}`);
  console.log(`MCP ${generation}: ${passed} of ${outcomes.size} scenarios pass, with ${found.length} surprises`);
  if (found.length > 0) Deno.exitCode = 1;
}
