import { fold } from "../core/glob.ts";
import { printableLine } from "../core/printable.ts";
import { ConfigError } from "../core/result.ts";
import { didYouMean } from "../core/wording.ts";
import { type Decision, type Feature, forTool, type Permission, type Policy, type Subject } from "./policy.ts";
import { quote } from "./source.ts";

export interface Layer {
  name: "feature override" | "tool" | "feature preset" | "global preset";
  /** What it says of the tool, before `alwaysAsk`; nothing if it is silent. */
  said: Decision | undefined;
}

export const STRICTNESS: Record<Permission, number> = { APPROVE: 0, ASK_USER: 1, DENY: 2 };

/** What a tool may do before any one call is looked at. `layers` holds all four, in the order that they are asked. */
export function effectivePermission(
  policy: Policy,
  subject: Subject,
  feature?: string,
): Decision & { layers: Layer[] } {
  const chosen = featureOf(policy, feature);
  const override = forTool(chosen?.overrides, subject.name);
  const tool = forTool(policy.tools, subject.name);
  const said = forTool(policy.pinnedDenials, subject.name) ?? override ?? tool ?? byPresets(policy, subject, chosen);
  const { permission, reason } = capped(said, policy, subject, feature);
  const layers: Layer[] = [
    { name: "feature override", said: override },
    { name: "tool", said: tool },
    { name: "feature preset", said: chosen && strictest(subject, chosen.classes) },
    { name: "global preset", said: strictest(subject, policy.classes) },
  ];
  return { permission, reason, layers };
}

/** `decision`, or what a token's feature says of the tool if that is stricter. */
export function capped(decision: Decision, policy: Policy, subject: Subject, feature?: string): Decision {
  const chosen = featureOf(policy, feature);
  const ceiling = chosen?.isCeiling
    ? forTool(chosen.overrides, subject.name) ?? strictest(subject, chosen.classes)
    : undefined;
  return ceiling && STRICTNESS[ceiling.permission] > STRICTNESS[decision.permission] ? ceiling : decision;
}

/** Whether a change to a file that makes another program run code needs a person's yes. */
export function guardsStartupFiles(policy: Policy, feature?: string): boolean {
  return (featureOf(policy, feature)?.preset ?? policy.preset) !== "yolo";
}

/** Throws a `ConfigError` unless the policy has this feature, or none is asked for. */
export function checkFeature(policy: Policy, feature: string | undefined): void {
  featureOf(policy, feature);
}

function featureOf(policy: Policy, name: string | undefined): Feature | undefined {
  if (name === undefined) return undefined;
  const feature = policy.features.get(fold(name));
  if (feature) return feature;
  const known = Array.from(policy.features.values(), ({ name }) => name);
  const help = known.length > 0
    ? `${didYouMean(name, known)} The features are ${known.join(", ")}.`
    : ` It has none; add one under "features" in a policy file.`;
  throw new ConfigError(printableLine(`The policy (${policy.label}) has no feature ${quote(name)}.${help}`));
}

/** Class by class, so that a feature that speaks of one class does not answer for a tool's others. */
function byPresets(policy: Policy, subject: Subject, feature: Feature | undefined): Decision {
  const decision = strictest(subject, feature?.classes ?? policy.classes, policy.classes) ??
    { permission: "DENY", reason: `${subject.name} has no classification` };
  if (decision.permission !== "APPROVE" || !subject.alwaysAsk) return decision;
  return { permission: "ASK_USER", reason: `${subject.name} always asks, though ${decision.reason}` };
}

function strictest(subject: Subject, table: Feature["classes"], fallback?: Feature["classes"]): Decision | undefined {
  let worst: Decision | undefined;
  for (const classification of subject.classes) {
    const said = table[classification] ?? fallback?.[classification];
    if (said && (!worst || STRICTNESS[said.permission] > STRICTNESS[worst.permission])) worst = said;
  }
  return worst;
}
