const LIBRARIES = ["/usr", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store"];
export const PROGRAM_FOLDERS = [...LIBRARIES, "/bin", "/sbin", "/opt", "/run/current-system"];

// /etc also holds passwords and keys, so it is opened name by name.
const BASIC = ["ld.so.cache", "localtime"];
const NETWORK = [
  ...["resolv.conf", "hosts", "host.conf", "nsswitch.conf", "gai.conf", "services", "protocols"],
  ...[
    "ssl/certs",
    "ssl/cert.pem",
    "ssl/openssl.cnf",
    "pki/tls/certs",
    "pki/ca-trust",
    "ca-certificates",
    "crypto-policies",
  ],
];
const PROGRAMS = [
  ...[
    "alternatives",
    "passwd",
    "group",
    "nsswitch.conf",
    "hosts",
    "os-release",
    "timezone",
    "gitconfig",
    "gitattributes",
  ],
  ...["mime.types", "magic", "fonts", "terminfo", "perl", "ssl/openssl.cnf", "ld.so.conf", "ld.so.conf.d"],
];

/** What any process needs of the system to start and run. */
export function systemPaths({ network, startsPrograms }: { network: boolean; startsPrograms: boolean }): string[] {
  const settings = [...BASIC, ...network ? NETWORK : [], ...startsPrograms ? [...PROGRAMS, ...runtimeSettings()] : []];
  return [...startsPrograms ? PROGRAM_FOLDERS : LIBRARIES, ...new Set(settings.map((name) => `/etc/${name}`))];
}

/** Debian keeps parts of these runtimes in /etc, under names that hold their versions. */
function runtimeSettings(): string[] {
  return Array.from(Deno.readDirSync("/etc"), ({ name }) => name).filter((name) => /^(python\d|java-)/.test(name));
}
