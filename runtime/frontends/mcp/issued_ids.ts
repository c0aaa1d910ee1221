// The ids of sessions and request states. Over HTTP they start with the id of the replica that issued them.

const UUID = "[\\da-f-]{36}";
const WITH_ISSUER = new RegExp(`^(${UUID})\\.${UUID}$`);

export function issueId(issuer: string | undefined): string {
  return issuer === undefined ? crypto.randomUUID() : `${issuer}.${crypto.randomUUID()}`;
}

/** `id` is as a client sent it. */
export function issuerOf(id: unknown): string | undefined {
  return typeof id === "string" ? WITH_ISSUER.exec(id)?.[1] : undefined;
}
