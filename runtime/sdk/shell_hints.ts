// What to tell a model whose command went wrong because of where it ran, and not because of what it says.
import type { ShellSetup } from "../core/frames.ts";

/** A command that has ended. */
interface Ended {
  command: string;
  status: number;
  stderr: string;
}

/**
 * Syntax that only bash has, and how a POSIX shell complains of it. Both must match, since a plain mistake or another
 * script can draw the same complaint.
 */
const BASH_SYNTAX: [written: RegExp, complaint: RegExp][] = [
  [/\[\[/, /\[\[: not found|syntax error/i],
  [/[<>=@!+*?]\(|\(\(|\bfunction\s|<<<|\|&|;;?&/, /syntax error|: (function|\w+\+\+): not found/i],
  [/\$\{/, /bad substitution/i],
  [/\w(\+|\[.{0,80}\])=/, /\w(\+|\[.*\])=.*: not found/],
  [/\s==\s/, /unexpected operator/],
  [/\bpipefail\b|\b(set|read)\s+-/, /(set|read): illegal option|read: arg count/i],
  [/\btrap\b/, /bad trap/],
  ...["source", "declare", "typeset", "let", "shopt", "pushd", "popd", "mapfile", "readarray", "disown", "time"]
    .map((name): [RegExp, RegExp] => [new RegExp(`\\b${name}\\b`), new RegExp(`: ${name}: not found`)]),
];

const SANDBOX_HINTS: [RegExp, string][] = [
  [
    /^ssh: (connect to host|Could not resolve)|Host key verification failed|Permission denied \(publickey/,
    "Commands have none of the user's SSH keys. Use the host's https:// address, with a token from the policy's secrets.",
  ],
  [
    /could not read (Username|Password) for/,
    "Commands have none of the user's logins. Git uses a token that the policy gives for that host, as in " +
    'secrets: { run_shell: [{ env: GIT_TOKEN, hosts: ["HOST"] }] }.',
  ],
  [
    /^(?=.*(localhost|127\.0\.0\.1|::1)\b).*(connection refused|ECONNREFUSED|(failed to|couldn't) connect)/i,
    "A server of the user's needs \"127.0.0.1:PORT\" in the policy's network.allowPrivate, and in sandbox.shell.network " +
    "unless that is ask. A job's server needs its port in sandbox.shell.ports.",
  ],
  [
    /resolve host|name resolution|network is unreachable|connection refused|(failed to|couldn't) connect|getaddrinfo|EAI_AGAIN|socket.*(denied|permitted)/i,
    "Commands reach only the hosts that the policy's sandbox.shell.network allows, and only those ports of a job that " +
    "sandbox.shell.ports lists.",
  ],
  [
    /\/dev\/shm|\b(SemLock|sem_open|shm_open)\b/,
    "Under Landlock, commands have no /dev/shm, which semaphores and Python's multiprocessing need. Install " +
    "bubblewrap, or name /dev/shm in the policy's sandbox.shell.write, which shares it with your other programs.",
  ],
  [
    /^(?=.*[\s'"‘]\/tmp(\/[\w.-]+)?([\s:'"’]|$)).*(permission denied|EACCES)/i,
    "Under Landlock, commands have no /tmp. Use $TMPDIR.",
  ],
  [
    /^(?=.*[\s'"‘]\/tmp\/[\w.-]+([\s:'"’]|$)).*(no such file|ENOENT|cannot find module)/i,
    "A command does not see what an earlier one wrote to /tmp. Use $TMPDIR, which lasts.",
  ],
  [
    /\/\.git\/.*\.lock'.*read-only file system/i,
    "A background job can change the repository only if its command names git.",
  ],
  [
    /\bENOTCACHED\b/,
    "Commands have an npm cache of their own. For the user's, the policy's sandbox.shell.read must name ~/.npm/_cacache, " +
    "and npm's --cache must give the full path of the folder above that.",
  ],
  [
    /attempting to make an HTTP request, but --offline|you're using offline mode/,
    "Cargo has only what it has fetched before. Run cargo fetch, which needs the policy's sandbox.shell.network.",
  ],
  [
    /unsupported file type|only add regular files|(\.env|\.pem|\.key|\.obsidian|\.ssh).*permission denied/i,
    "Protected files are hidden from commands, unless the policy's unprotect names them.",
  ],
  [
    /^(\t|error: Entry ').*(\.env|\.npmrc|\.pem|\.key|\.obsidian)|outside of your sparse-checkout/,
    "Git cannot change a file that is protected, unless the policy's unprotect names it, or one outside the workspace.",
  ],
  [
    /read-only file system|permission denied|not permitted|resource busy|: (command )?not found|not a git repository|[\s'"‘](\/|\.\.\/).*(no such file|nonexistent)|no such file.*['"]\/|can't cd/i,
    "Commands see only the workspace and the programs on the PATH, and cannot change tools, the policy or git's hooks. " +
    "The policy's sandbox.shell.read and sandbox.shell.write open other folders.",
  ],
];

/** The `hint` for a command's result, if it needs one. */
export function hintFor({ command, status, stderr }: Ended, shell: ShellSetup): string | undefined {
  const lines = stderr.split("\n").map((line) => line.slice(0, 500));
  // The status is not looked at: `if [[ ... ]]` takes the wrong branch, and still ends with 0.
  if (shell.name === "sh" && failedOnBashSyntax(command, lines)) {
    const alternative = shell.heldTo ? "" : ", or set sandbox.shell.program to bash in the policy";
    return `The command uses bash's syntax, and runs in a POSIX sh. Write it for sh${alternative}.`;
  }
  // `git push -u` ends with 0 even if it could not record the upstream.
  if (lines.some((line) => /could not (write|lock) config file .*(busy|read-only)/i.test(line))) {
    return "Git's config was not changed. It is read-only in a background job, and while it holds a credential.";
  }
  // Windows has no wall to blame.
  if (status === 0 || shell.windows) return undefined;
  const [, hint] = SANDBOX_HINTS.find(([pattern]) => lines.some((line) => pattern.test(line))) ?? [];
  if (shell.heldTo && hint?.includes("sandbox.shell")) {
    const reach = shell.heldTo === "READ" ? "can only read the workspace" : "see only the workspace";
    return `The sandbox may be the cause. A ${shell.heldTo} tool's commands ${reach}, and have no network.`;
  }
  return hint && `The sandbox may be the cause. ${hint}`;
}

function failedOnBashSyntax(command: string, lines: string[]): boolean {
  const complaints = lines.filter((line) => line.startsWith("sh: "));
  return BASH_SYNTAX.some(([written, complaint]) =>
    complaints.some((line) => complaint.test(line)) && written.test(command)
  );
}
