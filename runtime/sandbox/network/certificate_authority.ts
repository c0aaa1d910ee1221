// The certificate authority that one sandboxed process trusts. Its keys exist only in the host's memory.
import "reflect-metadata";
import * as x509 from "@peculiar/x509";
import { isIP } from "node:net";

/** In PEM, as a TLS server takes them. */
export interface ServerIdentity {
  key: string;
  cert: string;
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
/** A certificate starts this much in the past, in case the clock is set back. */
const SLACK_MS = 3_600_000;

export class CertificateAuthority {
  private constructor(
    private readonly root: x509.X509Certificate,
    private readonly signingKey: CryptoKey,
    private readonly serverKeys: CryptoKeyPair,
  ) {}

  static async create(lifetimeMs: number): Promise<CertificateAuthority> {
    const keys = await crypto.subtle.generateKey(ALGORITHM, false, ["sign", "verify"]);
    const root = await x509.X509CertificateGenerator.createSelfSigned({
      name: `CN=toolcrib sandbox ${crypto.randomUUID()}`,
      notBefore: new Date(Date.now() - SLACK_MS),
      notAfter: new Date(Date.now() + lifetimeMs),
      signingAlgorithm: ALGORITHM,
      keys,
      extensions: [
        new x509.BasicConstraintsExtension(true, 0, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
        await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      ],
    });
    const serverKeys = await crypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
    return new CertificateAuthority(root, keys.privateKey, serverKeys);
  }

  /** In PEM. */
  get certificate(): string {
    return this.root.toString("pem");
  }

  /** `host` is a name, or an address without brackets. Python refuses a certificate that lacks any of the extensions. */
  async identityOf(host: string): Promise<ServerIdentity> {
    const { root, signingKey, serverKeys } = this;
    const certificate = await x509.X509CertificateGenerator.create({
      subject: "O=toolcrib sandbox",
      issuer: root.subject,
      notBefore: root.notBefore,
      notAfter: root.notAfter,
      signingAlgorithm: ALGORITHM,
      publicKey: serverKeys.publicKey,
      signingKey,
      extensions: [
        new x509.BasicConstraintsExtension(false, undefined, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? "ip" : "dns", value: host }]),
        await x509.AuthorityKeyIdentifierExtension.create(root.publicKey),
      ],
    });
    const key = await crypto.subtle.exportKey("pkcs8", serverKeys.privateKey);
    return { key: x509.PemConverter.encode(key, "PRIVATE KEY"), cert: certificate.toString("pem") };
  }
}
