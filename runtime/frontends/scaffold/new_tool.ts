import { join } from "node:path";
import { infoAt } from "../../core/files/disk.ts";
import { ConfigError } from "../../core/result.ts";
import { authoringKit, fileNamed, isToolFile } from "../../host/admin/tool_files.ts";
import type { HostOptions } from "../../host/options.ts";
import { homeFolders } from "../../state/home.ts";
import { Trust } from "../../workspace/trust.ts";
import { workspacesOf } from "../../workspace/workspace.ts";
import { type Kind, STARTERS, testSource } from "./starters.ts";

/** Writes a tool and its test, both or neither, and gives what to tell the user. */
export function newTool(options: HostOptions, name: string, kind: Kind): string[] {
  const [{ path: workspace }, ...others] = workspacesOf(options);
  if (others.length > 0) throw new ConfigError("A tool is made in one workspace. Give just one.");
  const [home, starter, folder] = [homeFolders(options.home), STARTERS[kind], join(workspace, "tools")];
  const [tool, test] = [`${name}.${starter.extension}`, `${name}_test.ts`];
  if (!/^[A-Za-z][\w-]{0,63}$/.test(name)) {
    throw new ConfigError(
      `${JSON.stringify(name)} cannot be a tool's name. Use up to 64 letters, digits, "_" and "-", a letter first.`,
    );
  }
  if (!isToolFile(tool)) throw new ConfigError(`A file named ${tool} is not loaded as a tool. Choose another name.`);
  for (const place of [folder, ...authoringKit().shippedFolders, join(home.config, "tools"), ...options.tools ?? []]) {
    const taken = fileNamed(place, name) ?? (place === folder && infoAt(join(folder, test)) && test);
    if (taken) throw new ConfigError(`${join(place, taken)} exists, so nothing was written. Choose another name.`);
  }
  Deno.mkdirSync(folder, { recursive: true });
  Deno.writeTextFileSync(join(folder, tool), starter.tool, { createNew: true });
  Deno.writeTextFileSync(join(folder, test), testSource(name, starter), { createNew: true });
  return [
    `Created tools/${tool} and tools/${test} in ${workspace}.`,
    ...new Trust(home).has(workspace) ? [] : [
      'This folder is not trusted, so its tools are ignored. Run "toolcrib init", which also sets up an editor, or ' +
      '"toolcrib trust".',
    ],
    `Edit them, then run "toolcrib test", "toolcrib lint" and "toolcrib call ${name} ${starter.sample}".`,
  ];
}
