import { join } from "node:path";
import { infoAt } from "../../core/files/disk.ts";
import { ConfigError } from "../../core/result.ts";
import { authoringKit, fileNamed, isToolFile } from "../../host/admin/tool_files.ts";
import type { HostOptions } from "../../host/options.ts";
import { homeFolders } from "../../state/home.ts";
import { Trust } from "../../workspace/trust.ts";
import { workspacesOf } from "../../workspace/workspace.ts";

/** Writes a starter tool and its test, unless either name is taken. Returns messages for the user. */
export function newTool(options: HostOptions, name: string, kind: Kind): string[] {
  const [{ path: workspace }, ...others] = workspacesOf(options);
  if (others.length > 0) throw new ConfigError("A tool is made in one workspace. Give just one.");
  const home = homeFolders(options.home);
  const starter = STARTERS[kind];
  const trust = new Trust(home);
  const folderName = trust.toolFolderNameOf(workspace);
  const folder = join(workspace, folderName);
  const tool = `${name}.${starter.extension}`;
  const test = `${name}_test.ts`;
  if (!/^[A-Za-z][\w-]{0,63}$/.test(name)) {
    throw new ConfigError(
      `${JSON.stringify(name)} cannot be a tool's name. Use up to 64 letters, digits, "_" and "-", a letter first.`,
    );
  }
  if (!isToolFile(tool)) throw new ConfigError(`A file named ${tool} is not loaded as a tool. Choose another name.`);
  const toolFolders = [folder, ...authoringKit().shippedFolders, join(home.config, "tools"), ...options.tools ?? []];
  for (const place of toolFolders) {
    const taken = fileNamed(place, name) ?? (place === folder && infoAt(join(folder, test)) && test);
    if (taken) throw new ConfigError(`${join(place, taken)} exists, so nothing was written. Choose another name.`);
  }
  Deno.mkdirSync(folder, { recursive: true });
  Deno.writeTextFileSync(join(folder, tool), starter.tool, { createNew: true });
  Deno.writeTextFileSync(join(folder, test), testSource(name, starter), { createNew: true });
  return [
    `Created ${folderName}/${tool} and ${folderName}/${test} in ${workspace}.`,
    ...trust.has(workspace) ? [] : [
      'This folder is not trusted, so its tools are ignored. Run "toolcrib init", which also sets up an editor, or ' +
      '"toolcrib trust".',
    ],
    `Edit them, then run "toolcrib test", "toolcrib lint" and "toolcrib call ${name} ${starter.sample}".`,
  ];
}

export type Kind = "ts" | "shell" | "http";

interface Starter {
  extension: string;
  tool: string;
  /** The test's name, after the tool's name. */
  claim: string;
  /** The options of `testTool`, and the lines that follow it. */
  options: string;
  checks: string;
  /** Arguments for a first call. */
  sample: string;
}

const STARTERS: Record<Kind, Starter> = {
  ts: {
    extension: "ts",
    tool: `import { defineTool, pathArg, z } from "toolcrib";

export default defineTool({
  description: "Count the lines of a file.",
  // READ, WRITE, DESTRUCTIVE or EXTERNAL: it decides what the sandbox allows.
  classification: "READ",
  inputSchema: z.strictObject({ path: pathArg().describe("The file to read") }),
  outputSchema: z.object({ lines: z.number() }),
  async execute({ path }, ctx) {
    const text = await ctx.files.readText(path);
    return { lines: text.match(/.*\\n|.+/g)?.length ?? 0 };
  },
});
`,
    claim: "counts lines",
    options: `files: { "a.txt": "one\\ntwo\\n" },`,
    checks: `const result = await tool.call({ path: "a.txt" });
  assert.deepEqual(result, { success: true, data: { lines: 2 } });
  assert.equal(tool.audit()[0].outcome, "success");`,
    sample: "path=FILE",
  },
  shell: {
    extension: "yaml",
    tool: `description: Count the lines of a file that hold some text.
kind: shell
command: grep -cF -- {text} {file}
params:
  - { name: text, description: What to look for }
  - { name: file, description: Where to look, type: path }
`,
    claim: "counts matches, once approved",
    options: `files: { "a.txt": "one\\ntwo\\n" },
    approvals: ["yes"],`,
    checks: `const result = await tool.call({ text: "two", file: "a.txt" });
  assert.deepEqual(result, {
    success: true,
    data: { status: 0, stdout: "1\\n", stderr: "" },
  });`,
    sample: "text=TEXT file=FILE",
  },
  http: {
    extension: "yaml",
    tool: `description: Look up an item by its id.
kind: http
url: https://api.example.com/items/{id}
# A token comes from the environment, if the policy's "secrets" gives it to this tool:
# headers: { Authorization: "Bearer \${API_TOKEN}" }
params:
  - { name: id, description: The item's id }
`,
    claim: "asks before it sends anything",
    options: `approvals: ["no"], // With "yes" the request is really sent.`,
    checks: `await tool.call({ id: "7" });
  assert.match(tool.prompts[0].text, /api\\.example\\.com/);
  assert.equal(tool.audit()[0].outcome, "DECLINED");`,
    sample: "id=ID",
  },
};

function testSource(name: string, { extension, claim, options, checks }: Starter): string {
  return `import assert from "node:assert/strict";
import { testTool } from "toolcrib/testing";

const file = import.meta.resolve("./${name}.${extension}");

Deno.test("${name} ${claim}", async () => {
  await using tool = await testTool(file, {
    ${options}
  });
  ${checks}
});
`;
}
