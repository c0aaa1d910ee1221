import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { bundleEntries } from "../sandbox/bundle.ts";
import type { Installation } from "../sandbox/installation.ts";
import type { Declarations } from "./declarations.ts";
import { declarationCopier } from "./ship_types.ts";

export const NODE_FOLDER = "runtime/frontends/library/node";

const TYPES = `/// <reference lib="esnext.disposable" />
  import type { Runtime, RuntimeOptions } from "./runtime/frontends/library/types.js";
  export type * from "./runtime/frontends/library/types.js";
  export { type CallResult, type ErrorCode, ToolError } from "./runtime/core/result.js";
  export type { ToolContext } from "./runtime/sdk/context.js";
  export { defineTool, pathArg, withContent, z } from "./runtime/sdk/define_tool.js";
  /** Starts the host. Rejects if an option or the policy is not valid. */
  export declare function createRuntime(options?: RuntimeOptions): Promise<Runtime>;
`;

/** Writes the module that Node imports as "toolcrib" into `folder`, with its types. It exports what `mod.ts` does. */
export async function shipNodeLibrary(source: Installation, declarations: Declarations, folder: string): Promise<void> {
  const url = (...path: string[]) => JSON.stringify(pathToFileURL(join(source.root, ...path)));
  const entries = {
    mod: `export { createRuntime } from ${url(NODE_FOLDER, "runtime.ts")};
      export { ToolError } from ${url("runtime/core/result.ts")};
      export * from ${url("runtime/sdk/define_tool.ts")};`,
    relay: `import ${url(NODE_FOLDER, "relay.ts")};`,
  };
  await bundleEntries(source, folder, entries, ["--platform=browser", "--external=node:*"]);
  const copy = declarationCopier(source, declarations, folder, ".js");
  for (const [, module] of TYPES.matchAll(/from "(.*)\.js"/g)) copy(join(source.root, `${module}.d.ts`));
  Deno.writeTextFileSync(join(folder, "mod.d.ts"), TYPES);
}
