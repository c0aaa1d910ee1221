// Why bubblewrap does not work on a Linux machine, and what its user can do about that. Only `doctor` loads this.
import { quietInfoAt } from "../../core/files/disk.ts";
import { installedBubblewrap } from "./bubblewrap.ts";

export interface Machine {
  /** The path of `bwrap`, if it is installed. */
  bwrap?: string;
  /** The `ID` and `ID_LIKE` of /etc/os-release. */
  distributions: string[];
  container?: "docker" | "podman" | "kubernetes";
  /** A seccomp filter applies to this process. */
  isFiltered: boolean;
  /** By name. A kernel lacks some of them. */
  sysctls: Record<string, string | undefined>;
}

export interface Remedy {
  /** Sentences that say what is in the way, and what to do. */
  cause: string;
  /** To be typed as they are. */
  lines: string[];
}

const APPARMOR = "kernel.apparmor_restrict_unprivileged_userns";
/** Each turns user namespaces off at 0. The value is one that turns them on. */
const SWITCHES = { "kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000 };

const INSTALLERS = new Map([
  ["debian", "apt-get install"],
  ["fedora", "dnf install"],
  ["rhel", "dnf install"],
  ["arch", "pacman -S"],
  ["suse", "zypper install"],
  ["alpine", "apk add"],
]);

const CONTAINER_OPTIONS = {
  docker: [
    "--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined",
  ],
  podman: ["--security-opt unmask=ALL --security-opt label=disable"],
  kubernetes: [
    "hostUsers: false",
    "securityContext: { procMount: Unmasked, seccompProfile: { type: Unconfined }, appArmorProfile: { type: Unconfined } }",
  ],
};

/** What to do, in order, on a machine where bubblewrap has failed. */
export function remediesFor(machine: Machine): Remedy[] {
  const remedies = [
    installation(machine),
    ...switches(machine),
    appArmor(machine),
    machine.isFiltered ? containment(machine) : undefined,
  ]
    .filter((remedy) => remedy !== undefined);
  if (remedies.length > 0) return remedies;
  // A container with no filter may be open enough, so it is blamed only when nothing else is in the way.
  if (machine.container) return [containment(machine)!];
  const cause = machine.isFiltered
    ? "A seccomp filter applies to toolcrib, and may forbid namespaces. Start it outside the sandbox or service that sets one, then try:"
    : "No setting that toolcrib knows forbids user namespaces. A chroot or a security module can. This must work:";
  return [{ cause, lines: ["bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev true"] }];
}

function installation({ bwrap, distributions, container }: Machine): Remedy | undefined {
  if (bwrap) return undefined;
  const installer = distributions.map((id) => INSTALLERS.get(id)).find(Boolean);
  if (!installer) return { cause: "It is not installed. Install your distribution's bubblewrap package.", lines: [] };
  if (container) {
    return { cause: "It is not installed. Add it to the image, as root:", lines: [`${installer} bubblewrap`] };
  }
  return { cause: "It is not installed. Run:", lines: [`sudo ${installer} bubblewrap`] };
}

function switches(machine: Machine): Remedy[] {
  return Object.entries(SWITCHES).filter(([name]) => machine.sysctls[name] === "0").map(([name, value]) => ({
    cause: `User namespaces are turned off, as ${name} is 0. ${runWhere(machine)}`,
    lines: [`echo '${name} = ${value}' | sudo tee -a /etc/sysctl.d/99-bubblewrap.conf`, "sudo sysctl --system"],
  }));
}

function appArmor(machine: Machine): Remedy | undefined {
  const { bwrap = "/usr/bin/bwrap", sysctls, container } = machine;
  if (sysctls[APPARMOR] !== "1") return undefined;
  const profile = `'abi <abi/4.0>,' 'profile bwrap ${bwrap} flags=(unconfined) {' '  userns,' '}'`;
  return {
    cause: `AppArmor allows user namespaces only to programs with a profile (${APPARMOR} is 1). ${runWhere(machine)}`,
    // A profile on the machine does not reliably attach to a program in a container.
    lines: container
      ? [`echo '${APPARMOR} = 0' | sudo tee -a /etc/sysctl.d/99-bubblewrap.conf`, "sudo sysctl --system"]
      : [
        `printf '%s\\n' ${profile} | sudo tee /etc/apparmor.d/bwrap`,
        "sudo apparmor_parser -r /etc/apparmor.d/bwrap",
      ],
  };
}

function containment({ container, isFiltered }: Machine): Remedy | undefined {
  if (!container) return undefined;
  const how = container === "kubernetes"
    ? "Give the pod, and then its container, these"
    : `Add these to "${container} run"`;
  return {
    cause:
      `This is a ${container} container, whose ${
        isFiltered ? "seccomp profile and " : ""
      }mount rules usually stop bubblewrap. ` +
      `${how}. They weaken the container's own confinement:`,
    lines: CONTAINER_OPTIONS[container],
  };
}

function runWhere({ container }: Machine): string {
  return container ? "On the machine that runs the container, run:" : "Run:";
}

export function thisMachine(): Machine {
  const ids = textOf("/etc/os-release")?.matchAll(/^ID(?:_LIKE)?=["']?([^"'\n]*)/gm) ?? [];
  const sysctl = (name: string) => [name, textOf(`/proc/sys/${name.replace(".", "/")}`)?.trim()];
  return {
    bwrap: installedBubblewrap(),
    distributions: Array.from(ids, ([, names]) => names.split(" ")).flat(),
    container: containerKind(),
    isFiltered: /^Seccomp:\s+2$/m.test(textOf("/proc/self/status") ?? ""),
    sysctls: Object.fromEntries([APPARMOR, ...Object.keys(SWITCHES)].map(sysctl)),
  };
}

function containerKind(): Machine["container"] {
  if (Deno.env.has("KUBERNETES_SERVICE_HOST")) return "kubernetes";
  if (quietInfoAt("/run/.containerenv")) return "podman";
  return quietInfoAt("/.dockerenv") && "docker";
}

function textOf(file: string): string | undefined {
  try {
    return Deno.readTextFileSync(file);
  } catch {
    return undefined;
  }
}
