// A download through the proxy, beside the same download by a command that has the whole network.
import { join } from "node:path";
import { median, printTable, type Row } from "./figures.ts";
import { peakMbOf } from "./process_memory.ts";
import { toolcrib } from "./servers.ts";
import { startServer, type TimedServer } from "./timed_server.ts";

const DOWNLOAD_MB = 200;
const LARGE_MB = 2_000;
const ROUNDS = 15;
const BLOCK = new Uint8Array(2 ** 20);

export default async function (scratch: string): Promise<void> {
  await using origin = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, zeros);
  const host = `127.0.0.1:${origin.addr.port}`;
  await using proxied = await serverWith(scratch, "proxied", [host], host);
  await using direct = await serverWith(scratch, "direct", true, host);
  const url = (megabytes: number) => `http://${host}/${megabytes}`;

  await download(proxied, url(1));
  const peakBefore = peakMbOf(proxied.pid);
  const rows: Row[] = [];
  for (const [name, options] of [["plain HTTP", ""], ["in a tunnel, as for HTTPS", "--proxytunnel"]]) {
    const ours = [], theirs = [];
    for (let round = 0; round < ROUNDS; round++) {
      ours.push(await download(proxied, url(DOWNLOAD_MB), options));
      theirs.push(await download(direct, url(DOWNLOAD_MB)));
    }
    rows.push([`${DOWNLOAD_MB} MB, ${name}`, "ms", median(ours), median(theirs), { ratio: 1.5 }]);
  }
  await download(proxied, url(LARGE_MB));
  await download(proxied, url(DOWNLOAD_MB), "--limit-rate 50M");
  const growth = peakMbOf(proxied.pid) - peakBefore;
  rows.push(["Growth of the host's peak memory", "MB", growth, NaN, { under: 20 }]);
  printTable("direct", rows);
}

/** Answers `/N` with N megabytes. */
function zeros({ url }: Request): Response {
  let left = Number(new URL(url).pathname.slice(1));
  const headers = { "content-length": String(left * BLOCK.length) };
  const body = new ReadableStream({ pull: (stream) => left-- > 0 ? stream.enqueue(BLOCK) : stream.close() });
  return new Response(body, { headers });
}

function serverWith(scratch: string, name: string, network: string[] | true, host: string): Promise<TimedServer> {
  const [workspace, policy] = [join(scratch, name), join(scratch, `${name}.json`)];
  Deno.mkdirSync(workspace);
  const settings = { preset: "yolo", sandbox: { shell: { network } }, network: { allowPrivate: [host] } };
  Deno.writeTextFileSync(policy, JSON.stringify(settings));
  const launch = toolcrib(join(scratch, `home-${name}`), ["--workspace", workspace, "--policy", policy]);
  return startServer({ ...launch, env: { ...launch.env, TOOLCRIB_WALL: "bubblewrap" } });
}

/** The milliseconds as curl itself counts them, which leaves out the start of the command. */
async function download(server: TimedServer, url: string, options = ""): Promise<number> {
  await server.call(["run_shell", { command: `curl -fsS ${options} -o /dev/null -w '%{time_total}' ${url}` }]);
  const { status, stdout, stderr } = server.data as { status: number; stdout: string; stderr: string };
  if (status !== 0) throw new Error(`The download failed: ${stderr}`);
  return 1_000 * Number(stdout);
}
