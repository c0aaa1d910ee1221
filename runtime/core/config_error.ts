/** Bad usage or configuration. The message is complete, with file and line where there are any; the exit status is 2. */
export class ConfigError extends Error {
  override name = "ConfigError";
}
