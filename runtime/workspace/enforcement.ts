// A READ or WRITE tool may start programs or load native code, which Deno's flags do not bind. It is judged by its
// class only where the kernel wall alone enforces that class. This finds out where that is.
import { type Manifest, reliesOnWall, runsGit } from "../core/manifest.ts";
import { messageOf } from "../core/result.ts";
import { forTool } from "../policy/policy.ts";
import type { Wall } from "../sandbox/walls/wall.ts";
import { holdsEntries } from "../sandbox/walls/wall_spec.ts";
import type { WorkspaceContext } from "./context.ts";
import type { WorkspaceRegistry } from "./registry.ts";
import { isAccessible } from "./workspace.ts";

interface Probes {
  wall(): Promise<Wall>;
  /** A clause that says why a workspace gets no overlay, or nothing if it gets one. */
  whyNoOverlay(workspace: string): Promise<string | undefined>;
}

export class Enforcement {
  readonly #reasons = new WeakMap<Manifest, string | undefined>();

  constructor(private readonly workspaces: WorkspaceRegistry, private readonly probes: Probes) {}

  /** A clause that says why the tool's class was not enforced at its last review. Nothing if it was. */
  whyUnenforced(manifest: Manifest): string | undefined {
    return this.#reasons.has(manifest) ? this.#reasons.get(manifest) : "the wall has not been tried yet";
  }

  /** Reviews the tools that have had no review. Says whether there were any. */
  async reviewNew(manifests: Manifest[]): Promise<boolean> {
    const unknown = manifests.filter((manifest) => reliesOnWall(manifest) && !this.#reasons.has(manifest));
    await this.review(unknown);
    return unknown.length > 0;
  }

  /** With several workspaces, a class counts as enforced only if it is in all of them. */
  async review(manifests: Manifest[]): Promise<void> {
    for (const manifest of manifests.filter(reliesOnWall)) {
      const places = this.workspaces.suitedTo(manifest).map(({ workspace }) => workspace).filter(isAccessible);
      const reasons = places.map(({ name }) =>
        this.workspaces.current(name).then((context) => this.#whyNotIn(context, manifest)).catch(messageOf)
      );
      this.#reasons.set(manifest, (await Promise.all(reasons)).find(Boolean));
    }
  }

  async #whyNotIn(context: WorkspaceContext, manifest: Manifest): Promise<string | undefined> {
    const wall = await this.probes.wall();
    if (!wall.isKernel) return "there is no kernel wall to confine programs and native code";
    const { path } = context.workspace;
    const { masksMissSpellings, MISSED_SPELLINGS } = await import("../sandbox/folding_disk.ts");
    if (masksMissSpellings(wall, path)) return MISSED_SPELLINGS;
    if (runsGit(manifest.permissions)) {
      const outer = (await import("../changes/git/repositories.ts")).outerRepositoryOf(path);
      if (outer && outer.worktree !== path) return "its git can read the history of files outside the workspace";
    }
    if (manifest.classification === "WRITE") return await this.#whyNotStaged(context, manifest);
    if (wall.masksPaths) return undefined;
    const { hidden } = (await context.scan().current()).protectedPaths;
    return hidden.some(holdsEntries) ? "Landlock cannot hide the names in a protected folder" : undefined;
  }

  /** No wall tells writing from deleting. Only an overlay holds a deletion back until it has been judged. */
  async #whyNotStaged({ workspace, policy }: WorkspaceContext, { name, permissions }: Manifest) {
    if (permissions.call?.length) return "a tool that calls others gets no overlay to hold its deletions back";
    if (forTool(policy.folders, name)?.write.length) return "nothing holds back its deletions outside the workspace";
    const why = await this.probes.whyNoOverlay(workspace.path);
    return why && `there is no overlay to hold its deletions back (${why})`;
  }
}
