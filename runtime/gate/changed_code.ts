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
  const { tool, spec: { grants }, context, caller } = call;
  const { project, files: [toolFile] } = tool.code;
  if (!project || !guardsStartupFiles(context.policy, caller.feature)) return call;
  const { accepted } = await catalog.projectImports!();
  // Imported code can redefine its tool. Under another name it would escape the policy's rules on it, and as a READ tool
  // it would get at the cache folder of one that is more.
  const asksFirst = !hasOnlyWorkspace(grants) || !accepted.isDefinedAsBefore(toolFile, tool.manifest);
  if (!asksFirst && ["read", "none"].includes(grants.access)) return call;
  const files = accepted.changesIn(toolFile, project);
  if (!files) return call;
  const accept = () => {
    const ofFile = catalog.tools.filter(({ code }) => code.project?.folder === project.folder);
    accepted.accept(toolFile, project);
    accepted.noteDefinitions(toolFile, project, [...new Set([tool, ...ofFile])].map(({ manifest }) => manifest));
  };
  return { ...call, changedCode: { files, asksFirst, accept } };
}

/** Whether it can only read the workspace, and stage changes to it. */
function hasOnlyWorkspace(grants: Grants): boolean {
  const isEmpty = (value: unknown) => !value || (Array.isArray(value) && value.length === 0);
  const others = Object.entries(grants).filter(([name]) => !HARMLESS.includes(name));
  return others.every(([, value]) => isEmpty(value));
}
