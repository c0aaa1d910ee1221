// The Windows build and the two shells, as run.sh lays them out.
import { join } from "node:path";
import { connectMcp } from "../support/mcp_client.ts";
import { checkedCalls } from "../support/runtime.ts";
import { scratch } from "../support/scratch.ts";

const PROGRAMS = Deno.env.get("TOOLCRIB_TEST_PROGRAMS");

export const BUILD = join(PROGRAMS, "toolcrib");

/** What toolcrib.cmd runs. A test could not end a server through that script. */
export const start = () => [
  join(BUILD, "deno.exe"),
  ...["run", "-A", "--no-config", "--no-lock", "--no-npm", join(BUILD, "host/cli.js")],
];

const SYSTEM = join(Deno.env.get("SystemRoot"), "system32");

/** The PATH of a machine with each shell. */
export const PATHS = {
  bash: `${join(PROGRAMS, "m2-bash/Library/usr/bin")};${SYSTEM}`,
  PowerShell: `${join(PROGRAMS, "powershell/powershell")};${SYSTEM}`,
};

export function onWindows(files = {}, { shell = "bash", ...options } = {}) {
  const s = scratch(files, { start, ...options });
  s.env.PATH = PATHS[shell];
  return s;
}

/** One MCP server, which cannot ask, with `ok` and `fails` for its calls. */
export async function serve(s, policy = "preset: yolo\ntools: { generate_document: APPROVE }") {
  const mcp = await connectMcp(s, { args: ["--policy", s.write("../policy.yaml", policy)] });
  const call = async (name, args) => {
    const { isError, _meta, content, structuredContent: data } = await mcp.call(name, args);
    return isError ? { success: false, code: _meta["toolcrib/code"], error: content[0].text } : { success: true, data };
  };
  return { ...mcp, ...checkedCalls(call) };
}
