// The `oauth` key of a mounted server's entry.
import { defineShape, described, flag, list, section, text, wholeNumber } from "./shape.ts";
import { refuse } from "./source.ts";

/** How `toolcrib login` logs in to a server. Most servers need none of it. */
export interface OAuthSettings {
  clientId?: string;
  clientSecret?: string;
  scopes?: string[];
  issuer?: string;
  redirectUri?: string;
  shareWithTokens?: boolean;
}

const LAST_PORT = 65_535;
const ONE_VARIABLE = /^\$\{(env:)?[A-Za-z_]\w*\}$/;

/** Its error does not quote the value that it found, because the likely mistake is to type the secret itself. */
export const clientSecret = defineShape({ type: "string", pattern: ONE_VARIABLE.source }, (source) => {
  if (source.kind === "scalar" && ONE_VARIABLE.test(source.text)) return source.text;
  refuse(source.at, `${source.at.path} must name a variable, as in "\${CLIENT_SECRET}". Tools can read a policy.`);
});

const scopeText = text("scopes", (scopes) => /^[ !#-[\]-~]+$/.test(scopes) ? undefined : "Use plain ASCII words.");
const scopeList = list(scopeText);

/** OAuth itself writes scopes as one text with spaces, and so do some clients. */
export const scopes = defineShape({ anyOf: [scopeList.schema, scopeText.schema] }, (source) => {
  const texts = source.kind === "scalar" ? [scopeText(source)] : scopeList(source);
  return texts.flatMap((words) => words.trim().split(/ +/));
});

const issuer = text("a URL", (url) => /^(https?:\/\/|\$\{)/i.test(url) ? undefined : "Start it with https://.");

const redirectUri = text("a loopback URL", (typed) => {
  const url = URL.parse(typed);
  const isLoopback = url?.protocol === "http:" && ["localhost", "127.0.0.1"].includes(url.hostname);
  return isLoopback && Number(url.port) > 0 ? undefined : "Write it like http://127.0.0.1:8765/callback.";
});

const fields = section({
  clientId: described("A client that you have registered. Without one, toolcrib registers itself.", text("an id")),
  clientSecret: described("The variable that holds that client's secret.", clientSecret),
  scopes: described("The only scopes to ask for. Default: those that the server names.", scopes),
  issuer: described("The only authorization server to accept.", issuer),
  redirectUri: described("The loopback URL that the client is registered with.", redirectUri),
  callbackPort: described(
    "Short for the redirectUri http://localhost:PORT/callback.",
    wholeNumber("a port", LAST_PORT),
  ),
  shareWithTokens: described("Let callers with an HTTP token act under your login.", flag),
});

export const oauth = defineShape(fields.schema, (source): OAuthSettings => {
  const { callbackPort, ...settings } = fields(source);
  const { at } = source;
  if (settings.clientSecret && !settings.clientId) refuse(at, `${at.path} has a clientSecret, so it needs a clientId.`);
  if (callbackPort === undefined) return settings;
  if (settings.redirectUri) refuse(at, `${at.path} has both redirectUri and callbackPort. Remove one.`);
  return { ...settings, redirectUri: `http://localhost:${callbackPort}/callback` };
});
