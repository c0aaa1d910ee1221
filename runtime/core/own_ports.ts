// The ports on which toolcrib itself serves. No grant covers them.

const served = new Set<{ address: string; port: number }>();

/** `address` is the one that the server is bound to. */
export function markOwnPort(address: string, port: number): Disposable {
  const entry = { address: address.includes(":") ? `[${address}]` : address, port };
  served.add(entry);
  return { [Symbol.dispose]: () => served.delete(entry) };
}

/** Each as `address:port`, with the address as a URL writes it. */
export function ownEndpoints(): string[] {
  return [...served].flatMap(({ address, port }) => addressesOf(address).map((one) => `${one}:${port}`));
}

export function isOwnEndpoint(address: string, port: number): boolean {
  // All of 127.0.0.0/8 leads to a server that is bound to every address.
  const asked = [address, ...address.startsWith("127.") ? ["127.0.0.1"] : []];
  return [...served].some((own) => own.port === port && addressesOf(own.address).some((one) => asked.includes(one)));
}

/** The addresses that lead to a server. A connection to the unspecified address goes to loopback. */
function addressesOf(bound: string): string[] {
  const unspecified = ["0.0.0.0", "[::]"];
  if (!unspecified.includes(bound)) return [bound, ...unspecified];
  const local = Deno.networkInterfaces().map(({ family, address }) => family === "IPv6" ? `[${address}]` : address);
  return [...local, ...unspecified];
}
