import type { ServerReport } from "../../host/admin/servers.ts";
import { indent } from "./layout.ts";

export function serverLines({ name, summary, grants, gaps, package: pinned, home, fault }: ServerReport): string[] {
  const details = [
    ...fault?.split("\n").filter(Boolean) ?? [],
    ...grants.length > 0 ? [`It can ${grants.join("; ")}.`] : [],
    ...gaps,
    ...pinned ? [`Pinned: ${pinned}`] : [],
    ...home ? [`Home: ${home}`] : [],
  ];
  return [`Server ${name}: ${summary}`, ...indent(details)];
}
