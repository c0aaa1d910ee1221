import { CertificateAuthority } from "../../runtime/sandbox/network/certificate_authority.ts";

/** An HTTPS server on the loopback address, with a certificate for `name` from an authority of its own. */
export async function secureMockServer(handler, name = "127.0.0.1") {
  const authority = await CertificateAuthority.create(3_600_000);
  const identity = await authority.identityOf(name);
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {}, ...identity }, handler);
  const { port } = server.addr;
  const host = `${name}:${port}`;
  return {
    port,
    host,
    url: `https://${host}`,
    root: authority.certificate,
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
}
