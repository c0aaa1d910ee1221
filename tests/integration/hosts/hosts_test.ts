import { testWithLoopbackOnly, withLoopbackOnly } from "../../support/loopback_only.ts";
import { IS_CI, needs } from "../../support/programs.ts";
import { isInstalled } from "./install.ts";

const hasPrograms = Deno.build.os === "linux" && !needs("unshare", "ip", "node", "script").ignore;
const canRun = IS_CI || (hasPrograms && isInstalled() && (await withLoopbackOnly("true")).code === 0);

for (const host of ["Codex", "Gemini CLI", "opencode"]) {
  Deno.test(`${host} lists, reads, edits with an approval, and undoes`, { ignore: !canRun }, async () => {
    await testWithLoopbackOnly(new URL("jobs.ts", import.meta.url), "--filter", host);
  });
}
