// A model can edit the project files that a tool imports. So a tool that can do more than read does not run edited code
// until a person has said yes.
import type { Call } from "../calls/call.ts";
import type { Catalog } from "../catalog/catalog.ts";
import { guardsStartupFiles } from "../policy/decide.ts";
import type { Grants } from "../sandbox/grants.ts";

/** The grants that say only how the others are enforced. Any that is not known here counts as more than reading. */
const HARMLESS = ["access", "isReadingMode", "showsProtectedNames", "isOffline"];

/** `call`, with its `changedCode` if it needs that yes. */
export async function withChangedCode(call: Call, catalog: Catalog): Promise<Call> {
  const { tool: { code: { project, files: [toolFile] } }, spec, context, caller } = call;
  if (!project || onlyGrantsReading(spec.grants) || !guardsStartupFiles(context.policy, caller.feature)) return call;
  const { accepted } = await catalog.projectImports!();
  const files = accepted.changesIn(toolFile, project);
  return files ? { ...call, changedCode: { files, accept: () => accepted.accept(toolFile, project) } } : call;
}

function onlyGrantsReading(grants: Grants): boolean {
  const isEmpty = (value: unknown) => !value || (Array.isArray(value) && value.length === 0);
  const others = Object.entries(grants).filter(([name]) => !HARMLESS.includes(name));
  return ["read", "none"].includes(grants.access) && others.every(([, value]) => isEmpty(value));
}
