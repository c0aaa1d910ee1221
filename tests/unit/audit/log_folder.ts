import { join } from "node:path";
import { filesOf, namesIn } from "../../../runtime/audit/folder.ts";
import { AuditLog } from "../../../runtime/audit/log.ts";

export const NOTHING = { fields: [], values: [] };

export function attempt(more = {}) {
  return { frontend: "cli", session: "s", tool: "read_file", args: {}, outcome: "success", ...more };
}

/** An audit folder in a toolcrib home of its own, removed afterwards. */
export function logFolder() {
  const home = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "toolcrib-test-" }));
  const folder = join(home, "state", "audit");
  return {
    home,
    folder,
    chains: () => namesIn(folder, ".jsonl").sort().map((name) => filesOf(folder, name)),
    /** Records `count` numbered attempts, as one process would. */
    fill(count, options = {}) {
      using log = new AuditLog(folder, options);
      for (let n = 0; n < count; n++) log.record(attempt({ args: { n } }), NOTHING);
    },
    /** A process that runs `body` with `log`, `attempt` and `NOTHING` at hand. */
    spawn(body, options = {}) {
      const source = `import { AuditLog } from "${import.meta.resolve("../../../runtime/audit/log.ts")}";
        import { attempt, NOTHING } from "${import.meta.url}";
        const log = new AuditLog(${JSON.stringify(folder)}, ${JSON.stringify(options)});
        ${body}`;
      return new Deno.Command(Deno.execPath(), { args: ["eval", source], stdin: "null" }).spawn();
    },
    [Symbol.dispose]: () => Deno.removeSync(home, { recursive: true }),
  };
}
