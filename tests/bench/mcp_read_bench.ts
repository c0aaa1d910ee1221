// A small read over MCP stdio, beside the reference filesystem server. One client library drives both, and they take
// turns, so that whatever else the machine is doing slows both alike.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { median, percentile, printComparison } from "./figures.ts";
import { installPeer, nodeVersion } from "./peer_package.ts";
import { treePssMb } from "./process_memory.ts";

const PEER = "@modelcontextprotocol/server-filesystem";
const PEER_VERSION = "2026.8.31";
const TARGET_MS = 1;
const STARTS = 7;
const WARM_UP_READS = 500;
const TURNS = 30;
const READS_PER_TURN = 100;
const LINE = "The quick brown fox jumps over the lazy dog, and is then read back.";
const TEXT = `${LINE}\n`.repeat(15);

class Contender {
  readonly start: number[] = [];
  readonly firstCall: number[] = [];
  readonly idleMb: number[] = [];
  readonly warm: number[] = [];

  constructor(readonly server: StdioServerParameters, readonly tool: string, readonly path: string) {}

  async open() {
    const client = new Client({ name: "bench", version: "0" });
    const transport = new StdioClientTransport({ ...this.server, stderr: "ignore" });
    const began = performance.now();
    await client.connect(transport);
    await client.listTools();
    return {
      startMs: performance.now() - began,
      read: () => this.#read(client),
      memoryMb: () => treePssMb(transport.pid!),
      [Symbol.asyncDispose]: () => client.close(),
    };
  }

  async #read(client: Client): Promise<number> {
    const began = performance.now();
    const result = await client.callTool({ name: this.tool, arguments: { path: this.path } });
    const elapsed = performance.now() - began;
    const shown = JSON.stringify(result.content);
    if (result.isError || !shown.includes(LINE)) throw new Error(`${this.tool} did not return the file: ${shown}`);
    return elapsed;
  }
}

export default async function (scratch: string): Promise<void> {
  const workspace = join(scratch, "workspace");
  const file = join(workspace, "small.txt");
  Deno.mkdirSync(workspace);
  Deno.writeTextFileSync(file, TEXT);
  const peer = await installPeer(join(scratch, "peer"), PEER, PEER_VERSION);
  const cli = fileURLToPath(new URL("../../cli.ts", import.meta.url));
  const toolcrib = {
    command: Deno.execPath(),
    args: ["run", "-A", cli, "mcp", "--workspace", workspace],
    env: { ...Deno.env.toObject(), TOOLCRIB_HOME: join(scratch, "home") },
  };
  const filesystem = { command: "node", args: [join(peer, "dist", "index.js"), workspace] };
  const ours = new Contender(toolcrib, "read_file", "small.txt");
  const theirs = new Contender(filesystem, "read_text_file", file);

  // The very first start fills caches, toolcrib's descriptions of its tools among them, and is reported apart.
  for (let round = 0; round <= STARTS; round++) {
    for (const contender of [ours, theirs]) {
      await using server = await contender.open();
      contender.start.push(server.startMs);
      contender.firstCall.push(await server.read());
      contender.idleMb.push(server.memoryMb());
    }
  }

  await using ourServer = await ours.open();
  await using theirServer = await theirs.open();
  const running = [[ours, ourServer], [theirs, theirServer]] as const;
  for (const [, server] of running) for (let n = 0; n < WARM_UP_READS; n++) await server.read();
  for (let turn = 0; turn < TURNS; turn++) {
    for (const [contender, server] of running) {
      for (let n = 0; n < READS_PER_TURN; n++) contender.warm.push(await server.read());
    }
  }

  const row = (label: string, unit: string, of: (contender: Contender) => number) => ({
    label,
    unit,
    ours: of(ours),
    theirs: of(theirs),
  });
  console.log(`  ${PEER} ${PEER_VERSION} on Node ${await nodeVersion()}`);
  console.log(`  ${STARTS} starts and ${TURNS * READS_PER_TURN} warm reads of ${TEXT.length} bytes each\n`);
  printComparison("server-filesystem", [
    row("First ever start to tool list", "ms", ({ start }) => start[0]),
    row("Start to tool list, median", "ms", ({ start }) => median(start.slice(1))),
    row("First call, median", "ms", ({ firstCall }) => median(firstCall.slice(1))),
    row("Warm read, median", "ms", ({ warm }) => median(warm)),
    row("Warm read, p95", "ms", ({ warm }) => percentile(warm, 95)),
    row("PSS after the first call", "MB", ({ idleMb }) => median(idleMb.slice(1))),
    { label: "PSS after all reads", unit: "MB", ours: ourServer.memoryMb(), theirs: theirServer.memoryMb() },
  ]);
  const verdict = median(ours.warm) < TARGET_MS ? "met" : "MISSED";
  console.log(`\n  Target, a warm read under ${TARGET_MS} ms at the median: ${verdict}`);
}
