// The files that are hidden from tools unless the policy's `unprotect` names them. docs/security.md lists them too.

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

/** Names that match the above and hold no secret: samples, notes, public keys and Python's list of authorities. */
const PUBLIC_NAME = new RegExp(
  String.raw`^(?:\.(?:env|dev\.vars).*[._-]${SAMPLE}|(?:.*[._-])?${SAMPLE}\.env|.*\.(?:md|pub)|cacert\.pem)$`,
  "s",
);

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

/** `path` and `name`, which is its last part, are folded. */
export function isSecretPath(path: string, name: string): boolean {
  if (SECRET_NAME.test(name)) return !PUBLIC_NAME.test(name);
  return (path.startsWith(".") || path.includes("/.")) && SECRET_PATH.test(path);
}
