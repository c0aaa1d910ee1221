import { fold, hasGlobSyntax, type Matcher, pathGlob } from "../glob.ts";
import { PLATFORM, type Platform } from "../platform.ts";
import { ToolError } from "../result.ts";
import { ancestorsOf, isWithin, nameOf } from "./relative_path.ts";
import { anySpellingGlob, foldPath, isRegular } from "./spelling.ts";

/** Never writable, at any depth: whoever writes these decides what runs later, and under which policy. */
export const READ_ONLY_NAMES = [".git", ".toolcrib", "toolcrib.yaml", "toolcrib.lock"];

/** The protected paths of one workspace. Plain data, since both the host and the tool's process apply it. */
export interface ProtectionRules {
  /** Globs that, like the usual secrets, are hidden unless `unprotect` matches too. */
  protect: string[];
  unprotect: string[];
  /** Globs that are hidden whatever `unprotect` says. */
  pinned: string[];
  /** Paths that are hidden: toolcrib's state, and the secrets that the workspace's scan found under harmless names. */
  hidden: string[];
  /** Paths that can be read but not changed: tools, the policy, toolcrib itself. */
  readOnly: string[];
  /** Globs that the policy's rules forbid changing. The gate judges staged changes; this is for a process's flags. */
  denied: string[];
}

/** Rules that add nothing to the names that are always protected. */
export const DEFAULT_RULES: ProtectionRules = {
  protect: [],
  unprotect: [],
  pinned: [],
  hidden: [],
  readOnly: [],
  denied: [],
};

export type Restriction = "hidden" | "readOnly";

/** Says which paths a tool may not read or may not change. It does so under every spelling that `foldPath` joins. */
export class Protection {
  readonly #own: Matcher;
  readonly #protect: Matcher;
  readonly #unprotect: Matcher;
  readonly #pinned: Matcher;
  readonly #denied: Matcher[];
  readonly #hidden: Set<string>;
  readonly #readOnly: string[];

  constructor(readonly rules: ProtectionRules, private readonly platform = PLATFORM) {
    const inAnySpelling = (glob: string) => anySpellingGlob(glob, platform);
    this.#own = anyOf(rules.protect, inAnySpelling);
    this.#protect = (path) => this.#own(path) || hasSecretName(path, platform);
    // What lifts a protection names one file, and must not open another that only some disks take for the same.
    this.#unprotect = anyOf(rules.unprotect, (glob) => pathGlob(glob));
    this.#pinned = anyOf(rules.pinned, inAnySpelling);
    this.#denied = rules.denied.map(inAnySpelling);
    this.#hidden = new Set(rules.hidden.map((path) => foldPath(path, platform)));
    this.#readOnly = rules.readOnly.map((path) => foldPath(path, platform));
  }

  restrictionOn(path: string): Restriction | undefined {
    const chain = [...ancestorsOf(path), path];
    const folded = foldPath(path, this.platform);
    if (this.#hidden.has("") || chain.some((step) => this.#isListed(step) || this.#pinned(step))) return "hidden";
    // `unprotect` covers what it names and all beneath, except a deeper path that is itself protected.
    const deepest = chain.findLastIndex(this.#protect);
    if (deepest >= 0 && !chain.slice(deepest).some(this.#unprotect)) return "hidden";
    if (this.#readOnly.some((place) => isWithin(folded, place))) return "readOnly";
    return folded.split("/").some((name) => READ_ONLY_NAMES.includes(name)) ? "readOnly" : undefined;
  }

  /** `restrictionOn(path) === "hidden"`, quicker for an entry of a folder that is known not to be hidden. */
  hidesEntry(path: string): boolean {
    const suspect = this.#protect(path) || this.#pinned(path) || this.#isListed(path);
    return suspect && this.restrictionOn(path) === "hidden";
  }

  /** Whether a policy's `protect` names this very path, as opposed to its being protected by default. */
  isListedByUser(path: string): boolean {
    return this.#own(path) || this.#pinned(path);
  }

  /** Whether the policy's `unprotect` names this very path. */
  isExempt(path: string): boolean {
    return this.#unprotect(path);
  }

  /** Whether a rule forbids changing `path` and, if it is a folder, all that is in it. */
  deniesChanging(path: string): boolean {
    return this.#denied.some((matches) => matches(path));
  }

  /** The paths that globs name with no wildcard, as `private/**` names `private`. They need not exist. */
  literalPaths(of: "protected" | "denied"): string[] {
    const globs = of === "denied" ? this.rules.denied : [...this.rules.protect, ...this.rules.pinned];
    return globs.map((glob) => glob.replace(/(\/\*\*)?\/*$/, "").replace(/^(\.\/)+/, ""))
      .filter((path) => !hasGlobSyntax(path) && !path.includes("\\"));
  }

  /** Throws unless `path` is open for the purpose. `shown` is the path as the caller wrote it. */
  check(path: string, purpose: "read" | "change", shown = path): void {
    const restriction = this.restrictionOn(path);
    const quoted = JSON.stringify(shown || ".");
    if (restriction === "hidden") {
      throw new ToolError(`${quoted} is protected: no tool may read or change it.`, "NOT_PERMITTED");
    }
    if (restriction === "readOnly" && purpose === "change") {
      throw new ToolError(
        `${quoted} is protected: no tool may change tool folders, the policy, toolcrib's own files or .git.`,
        "NOT_PERMITTED",
      );
    }
  }

  #isListed(path: string): boolean {
    return this.#hidden.size > 0 && this.#hidden.has(foldPath(path, this.platform));
  }
}

function hasSecretName(path: string, platform: Platform): boolean {
  // Folding is most of the cost, and most paths need only their lower case.
  if (isRegular(path)) return isSecretPath(path.toLowerCase());
  return isSecretPath(fold(path)) || isSecretPath(foldPath(path, platform));
}

/** As in .gitignore, a pattern with no slash before its end matches a name at any depth. */
function anyOf(globs: string[], compile: (glob: string) => Matcher): Matcher {
  const isName = (glob: string) => !glob.replace(/\/+$/, "").includes("/");
  const byName = globs.filter(isName).map((glob) => ({ plain: plainPartOf(glob), matches: compile(glob) }));
  const byPath = globs.filter((glob) => !isName(glob)).map(compile);
  return (path) => {
    if (path === "" || globs.length === 0) return false;
    const name = nameOf(path);
    const lower = isRegular(name) ? name.toLowerCase() : undefined;
    return byName.some(({ plain, matches }) => (lower?.includes(plain) ?? true) && matches(name)) ||
      byPath.some((matches) => matches(path));
  };
}

/**
 * Text that is in every regular name that the glob matches. A quick search for it rules out most names before the glob runs.
 */
function plainPartOf(glob: string): string {
  return /^\**([\w.-]*)/.exec(fold(glob))![1];
}

// The rest of this file lists what is hidden from tools unless the policy's `unprotect` names it.
// docs/security.md has the same list.

/** What an editor or a person adds to the name of a copy: `id_rsa.bak`, `prod.env~`, `key.pem.1`. */
const COPY = String.raw`(?:[._ -](?:bak|backup|old|orig|save|swp|copy|\d{1,14})|~){0,3}`;

const SECRET_NAMES = [
  String.raw`\.obsidian`,
  // Environment files.
  String.raw`\.env.*|.+\.env(?:\.local)?|\.flaskenv|\.dev\.vars.*|\.secrets`,
  // Private keys and key stores.
  String.raw`\.ssh|\.gnupg|\.password-store|id_(?:rsa|dsa|ecdsa|ed25519).*|ssh_host_\w+_key`,
  String.raw`.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx)`,
  // Logins of package managers, git and databases.
  String.raw`\.npmrc|\.pypirc|[._]netrc|\.git-credentials|\.pgpass|\.my\.cnf|\.htpasswd`,
  // Logins of clouds and clusters.
  String.raw`\.kube|kubeconfig(?:\.ya?ml)?|.+\.kubeconfig|\.dockercfg|\.s3cfg|\.boto|\.vault-token|\.terraformrc`,
  String.raw`.+\.tfstate|credentials\.tfrc\.json|application_default_credentials\.json|client_secret.*\.json`,
];

const SECRET_NAME = new RegExp(`^(?:${SECRET_NAMES.join("|")})${COPY}$`, "s");

const SAMPLE = "(?:example|sample|template|tmpl|tpl|dist|defaults?|schema)";

/** Names that match the above and hold no secret. */
const PUBLIC_NAMES = [
  // Samples.
  String.raw`\.(?:env|dev\.vars).*[._-]${SAMPLE}|(?:.*[._-])?${SAMPLE}\.env|client_secret.*[._-]${SAMPLE}\.json`,
  // Notes, public keys and Python's list of certificate authorities.
  String.raw`.*\.(?:md|pub)|cacert\.pem`,
  // Source code that is about keys.
  String.raw`id_\w+\.(?:[cm]?[jt]sx?|py|go|rs|rb|java|[ch]|cpp)`,
];

const PUBLIC_NAME = new RegExp(`^(?:${PUBLIC_NAMES.join("|")})$`, "s");

/** Logins whose own name is too common to protect. They are known by the folders above them, at any depth. */
export const SECRET_PATHS = [
  ...["credentials", "config", "sso", "cli", "login"].map((name) => `.aws/${name}`),
  ...["accesstokens.json", "msal_token_cache.json", "service_principal_entries.json"].map((name) => `.azure/${name}`),
  ...["gcloud", "gh/hosts.yml", "git/credentials", "rclone/rclone.conf"].map((name) => `.config/${name}`),
  ".cargo/credentials",
  ".cargo/credentials.toml",
  ".claude/.credentials.json",
  ".codex/auth.json",
  ".composer/auth.json",
  ".docker/config.json",
  ".gem/credentials",
  ".gemini/oauth_creds.json",
  ".m2/settings.xml",
  ".streamlit/secrets.toml",
];

const SECRET_PATH = new RegExp(`(?:^|/)(?:${SECRET_PATHS.join("|").replaceAll(".", "\\.")})${COPY}$`);

/** `path` must have been folded. */
function isSecretPath(path: string): boolean {
  const name = nameOf(path);
  // Many published packages include an .npmrc. The scan still hides one that holds a login.
  if (name === ".npmrc" && path.includes("node_modules/")) return false;
  if (SECRET_NAME.test(name)) return !PUBLIC_NAME.test(name);
  return (path.startsWith(".") || path.includes("/.")) && SECRET_PATH.test(path);
}
