import type { Manifest } from "../core/manifest.ts";
import type { Code } from "../sandbox/grants.ts";

/** A tool that has been described and has a valid manifest. */
export interface Tool {
  manifest: Manifest;
  /** The tool file, as it lies in its folder. */
  file: string;
  /** Covers the file, its helpers and the pinned versions of its packages. */
  sourceHash: string;
  code: Code;
}

/** A tool file, folder or server that could not be loaded. */
export interface Problem {
  file: string;
  message: string;
}

/** The file, beside a policy, that pins the tools that were added from elsewhere. */
export const LOCK_NAME = "toolcrib.lock";

const TOOL_FILE = /^(?![._#]).*(?<!_test|\.test|\.d)\.(ts|mts|js|mjs)$/;
const TEMPLATE_FILE =
  /^(?![._#]|(deno|package|package-lock|tsconfig|jsconfig|import_map|toolcrib|plugin)\.).*\.(ya?ml|json)$/i;

export function isToolFile(name: string): boolean {
  return TOOL_FILE.test(name) || TEMPLATE_FILE.test(name);
}
