import { printableLine } from "../../../core/printable.ts";
import type { Health } from "../../../host/admin/health.ts";
import type { LoginReport } from "../../../host/admin/logins.ts";
import type { ServerReport } from "../../../host/admin/servers.ts";
import type { Probe } from "../../../host/admin/wall_probe.ts";
import { indent, table } from "../../terminal/layout.ts";
import { print } from "../../terminal/output.ts";
import { renderJson } from "../../terminal/render.ts";
import { loginInWords } from "../../terminal/show_logins.ts";
import { serverLines } from "../../terminal/show_servers.ts";
import { defineCommand } from "../command.ts";

export const doctorCommand = defineCommand({
  summary: "Say which wall confines the tools, and prove it with a live probe.",
  details: "The probe runs in a temporary folder. Exit status 1 means that something is not as it should be.",
  options: { json: { help: "Print the findings as JSON" } },
  async run({ options, hostOptions }) {
    const [{ openHost }, { probeWall }] = await Promise.all([
      import("../../../host/host.ts"),
      import("../../../host/admin/wall_probe.ts"),
    ]);
    const problems: string[] = [];
    await using host = await openHost({ ...hostOptions, notify: (line) => problems.push(line), evenWithoutWall: true });
    const servers = await host.serverReports();
    const health = await host.health();
    const probes = await probeWall(health.wall);
    const logins = (await host.logins()).list().filter(({ inPolicy, state }) =>
      inPolicy && !/^(none|header)$/.test(state)
    );
    const isSound = health.fault === undefined && health.store?.fault === undefined;
    const ok = isSound && probes.every(({ stopped, expected }) => stopped || !expected);
    if (options.json) print(renderJson({ ok, ...health, probes, servers, problems, logins }));
    else print(reportLines(health, probes, servers, problems, logins).map(printableLine).join("\n"));
    return ok ? 0 : 1;
  },
});

function reportLines(
  health: Health,
  probes: Probe[],
  servers: ServerReport[],
  problems: string[],
  logins: LoginReport[],
): string[] {
  return [
    `Wall: ${health.wall === "flags" ? "Deno's flags alone, with no kernel wall" : health.wall}`,
    ...indent([
      ...health.passedOver.map((why) => `Not ${why}.`),
      ...health.gaps,
      ...health.fault ? [health.fault] : [],
    ]),
    ...health.bubblewrap ? adviceLines(health.bubblewrap) : [],
    "Live probe:",
    ...indent(table(probes.map((probe) => [outcomeOf(probe), probe.attempt]))),
    ...health.workspaces.flatMap(({ path, policy, trusted, noOverlay, scan }) => [
      `Workspace: ${path} (${trusted ? "trusted" : "not trusted"})`,
      `  Policy: ${policy}`,
      `  Commands: ${noOverlay ? `within a checkpoint, with no overlay (${noOverlay})` : "on an overlay"}`,
      `  Scan: ${scan.entries} entries; ${scan.protected} protected paths and ${scan.links} links are denied`,
      ...scan.notice ? [`  ${scan.notice}`] : [],
    ]),
    ...servers.flatMap(serverLines),
    `Tools: ${health.tools}`,
    ...indent(health.judged.map((clause) => `${clause}.`)),
    ...indent(problems.filter((line) => !servers.some(({ fault }) => fault && line.endsWith(fault)))),
    ...logins.map((login) => `Login to ${login.server}: ${loginInWords(login)}`),
    `State: ${health.state}`,
    ...health.store ? [storeLine(health.store)] : [],
  ];
}

function storeLine({ url, fault, unchecked }: NonNullable<Health["store"]>): string {
  return fault ?? (unchecked ? `Store: not checked, since ${unchecked}.` : `Store: ${url}`);
}

function adviceLines({ remedies, weaker }: NonNullable<Health["bubblewrap"]>): string[] {
  return [
    "To enable bubblewrap:",
    ...indent(remedies.flatMap(({ cause, lines }) => [cause, ...indent(lines)])),
    "Until then:",
    ...indent(weaker),
  ];
}

function outcomeOf({ stopped, setAside, expected }: Probe): string {
  if (stopped) return setAside ? "set aside" : "stopped";
  return expected ? "NOT STOPPED" : "not stopped";
}
