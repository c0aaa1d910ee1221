import type { Manifest } from "../../core/manifest.ts";
import { codeOnly } from "./code_only.ts";
import type { Fault } from "./finding.ts";

type Reach = [call: RegExp, isAllowed: boolean, needs: string];

// No parser runs on a tool's text in the host, so these rules see only what is written plainly.
const REFINEMENT = /\.(refine|superRefine|check)(?=\()|\bz\.(custom|instanceof|date|bigint|map|set)(?=[(<])/g;

export function* codeFaults(manifest: Manifest, source: string): Generator<Fault> {
  const code = codeOnly(source);
  const lineAt = (index: number) => code.slice(0, index).split("\n").length;
  for (const [call, isAllowed, needs] of reachesOf(manifest, code.includes("cacheDir"))) {
    const found = isAllowed ? null : call.exec(code);
    if (!found) continue;
    const message = `It uses ${found[0]}, which will be refused: that needs ${needs}.`;
    yield { rule: "exceeds_classification", line: lineAt(found.index), message };
  }
  const refinement = manifest.refined ? code.matchAll(REFINEMENT).next().value : undefined;
  if (refinement) {
    yield {
      rule: "inexpressible_refinement",
      line: lineAt(refinement.index),
      message: `JSON Schema cannot express ${refinement[0]}(), so a model never sees that rule. ` +
        "Use a built-in check, or state the rule in a description and waive this.",
    };
  }
}

/** Any tool may write and remove in its `cacheDir`, so raw calls prove nothing in a tool that names it. */
function reachesOf({ classification, permissions, preview }: Manifest, usesCache: boolean): Reach[] {
  const declares = (key: "net" | "run" | "env" | "call") => (permissions[key]?.length ?? 0) > 0;
  const isExternal = classification === "EXTERNAL";
  const writes = isExternal ? permissions.workspace === "write" : classification !== "READ";
  const removes = classification === "DESTRUCTIVE";
  const toWrite = isExternal ? 'permissions.workspace: "write"' : "WRITE";
  return [
    [
      /\bfiles\.(read|readText|streamText|list|walk|stat|exists|hash)(?=\()/,
      !isExternal || permissions.workspace !== undefined,
      "permissions.workspace",
    ],
    [/\bfiles\.(write|writeText|mkdir|copy)(?=\()/, writes, toWrite],
    [/\bfiles\.(move|remove)(?=\()/, removes, "DESTRUCTIVE"],
    [
      /\bDeno\.(writeTextFile|writeFile|mkdir|copyFile|create|truncate)(Sync)?(?=\()/,
      usesCache || (writes && !preview),
      writes ? "a tool without preview" : toWrite,
    ],
    [/\bDeno\.(remove|rename)(Sync)?(?=\()/, usesCache || (removes && !preview), "DESTRUCTIVE, without preview"],
    [
      /(?<![\w.])(ctx\.)?fetch(?=\()|\bnew WebSocket\b|\bDeno\.connect(Tls)?\b/,
      declares("net"),
      "EXTERNAL and permissions.net",
    ],
    [/\bDeno\.Command\b|\brunShell(?=\()/, declares("run"), "DESTRUCTIVE or EXTERNAL, and permissions.run"],
    [/\bDeno\.env\.get\b/, declares("env") || declares("run"), "permissions.env"],
    [/\bctx\.call(?=[(<])/, declares("call"), "permissions.call"],
  ];
}
