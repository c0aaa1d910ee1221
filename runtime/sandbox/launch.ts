import { infoAt } from "../shared/files/disk.ts";
import { makePrivateFolder, writePrivateFile } from "../shared/private_file.ts";
import type { Confinement } from "./confinement.ts";
import { flagsOf } from "./flags.ts";

/** Starts a confined process, in a session of its own so that a terminal's Ctrl-C misses it and one signal ends it all. */
export function launch(confinement: Confinement): Deno.ChildProcess {
  const { install, packages, workspace, cacheDir } = confinement;
  const { args, config } = flagsOf(confinement);
  if (config && !infoAt(config.path)) writePrivateFile(config.path, config.text);
  if (cacheDir) makePrivateFolder(cacheDir);
  return new Deno.Command(install.deno, {
    args: ["run", ...args, install.guest],
    cwd: workspace ?? packages.folder,
    clearEnv: true,
    env: environmentOf(confinement),
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
    detached: true,
  }).spawn();
}

const TRUST_SETTINGS = ["DENO_CERT", "DENO_TLS_CA_STORE", "SSL_CERT_FILE", "SSL_CERT_DIR"];

/** Deno itself needs a few variables. The tool can look up only those that it was granted. */
function environmentOf({ packages, grants, cacheDir }: Confinement): Record<string, string> {
  const passed = (names: string[]) =>
    Object.fromEntries(names.map((name) => [name, Deno.env.get(name)]).filter(([, value]) => value !== undefined));
  return {
    ...passed([
      "TZ",
      "SystemRoot",
      ...grants.run.length > 0 ? ["PATH", "LANG"] : [],
      ...grants.net ? TRUST_SETTINGS : [],
    ]),
    ...cacheDir && { TMPDIR: cacheDir },
    ...packages.jsr && { JSR_URL: packages.jsr },
    HOME: packages.folder,
    NO_COLOR: "1",
    ...passed(grants.env),
    DENO_DIR: packages.denoDir,
    DENO_NO_PACKAGE_JSON: "1",
    DENO_NO_UPDATE_CHECK: "1",
  };
}
