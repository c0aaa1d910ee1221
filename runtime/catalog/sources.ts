export { areUnchanged, isTemplateFile, readSources, type Sources, stampAt } from "../sandbox/sources.ts";

const TOOL_FILE = /^(?![._#]).*(?<!_test|\.test|\.d)\.(ts|mts|js|mjs)$/;
const TEMPLATE_FILE =
  /^(?![._#]|(deno|package|package-lock|tsconfig|jsconfig|import_map|toolcrib|plugin)\.).*\.(ya?ml|json)$/i;

export function isToolFile(name: string): boolean {
  return TOOL_FILE.test(name) || TEMPLATE_FILE.test(name);
}
