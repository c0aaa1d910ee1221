import "../library/require_deno.ts";
import { basename, dirname, extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ApprovalRequest, Caller, CallOptions, Question } from "../../calls/caller.ts";
import { infoAt, realPathOf } from "../../core/files/disk.ts";
import { relativeTo } from "../../core/files/relative_path.ts";
import { type CallResult, ConfigError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import { auditRecords } from "../../host/admin/audit.ts";
import { type Host, openHost } from "../../host/host.ts";
import { homeFolders } from "../../state/home.ts";
import type { TestTool } from "./tool_under_test.ts";

export type { TestOptions, ToolUnderTest } from "./tool_under_test.ts";

const OPTIONS = ["files", "policy", "approvals", "answers", "vault", "name"];

/** The export of `toolcrib/testing`: runs a tool behind the real gate and sandbox, in a temporary workspace. */
export const testTool: TestTool = async (given, options = {}) => {
  const unknown = Object.keys(options).find((key) => !OPTIONS.includes(key));
  if (unknown) throw new ConfigError(`testTool has no option "${unknown}".${didYouMean(unknown, OPTIONS)}`);
  const { files = {}, policy = "cautious", approvals = [], answers = [], vault } = options;
  const file = toolFileOf(given);

  await using setUp = new AsyncDisposableStack();
  const root = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "toolcrib-tool-test-" }));
  setUp.defer(() => Deno.remove(root, { recursive: true }));
  const workspace = join(root, "workspace");
  const home = join(root, "home");
  Deno.mkdirSync(workspace);
  for (const [path, content] of Object.entries(files)) {
    const place = within(workspace, path);
    Deno.mkdirSync(dirname(place), { recursive: true });
    Deno.writeFileSync(place, typeof content === "string" ? new TextEncoder().encode(content) : content);
  }
  // The tool's whole folder is loaded, so that it can call the tools beside it.
  const tools = [dirname(file)];
  const vaults = vault ? [workspace] : [];
  const host = setUp.use(await openHost({ workspace, home, trustHome: homeFolders(), policy, tools, vaults }));
  const name = await nameOf(host, file, options.name);

  const prompts: ApprovalRequest[] = [];
  const questions: Question[] = [];
  const caller: Caller = {
    frontend: "library",
    session: "test",
    confirm: (request) => approvals[prompts.push(request) - 1] ?? "no",
    ask: (question) => answers[questions.push(question) - 1],
  };
  const held = setUp.move();
  return {
    workspace,
    prompts,
    questions,
    call: <Data>(args: unknown = {}, more?: CallOptions) =>
      host.call(name, args, { ...more, ...caller }) as Promise<CallResult<Data>>,
    read: (path) => infoAt(within(workspace, path)) && Deno.readTextFileSync(within(workspace, path)),
    audit: () => auditRecords({ home }),
    [Symbol.asyncDispose]: () => held.disposeAsync(),
  };
};

function toolFileOf(given: string | URL): string {
  const path = String(given).startsWith("file:") ? fileURLToPath(given) : resolve(String(given));
  if (realPathOf(path)) return join(Deno.realPathSync(dirname(path)), basename(path));
  throw new ConfigError(`There is no tool file ${path}. Name one as in import.meta.resolve("./my_tool.ts").`);
}

/** Registering describes every tool, which is slow in a new home, so the file's own name is tried first. */
async function nameOf(host: Host, file: string, wanted?: string): Promise<string> {
  const likely = await host.describe(wanted ?? basename(file, extname(file))).catch(() => undefined);
  if (likely?.file === file) return likely.name;
  await host.register(file);
  const names = (await host.sources()).tools.filter((tool) => tool.file === file).map(({ manifest }) => manifest.name);
  if (names.length === 1 && wanted === undefined) return names[0];
  throw new ConfigError(`${file} has ${names.join(", ")}. Give one of those as the option "name".`);
}

function within(workspace: string, path: string): string {
  const place = resolve(workspace, path);
  if (relativeTo(workspace, place) !== undefined) return place;
  throw new ConfigError(`${JSON.stringify(path)} is outside the test's workspace. Give a relative path.`);
}
