import { createKeyring, type Keyring } from '../keyring.ts';

/** Reads the key on first use and keeps it. A read that failed is made again by the next caller. */
export function keyringInSecret(secretId: string): () => Promise<Keyring> {
  let keyring: Keyring | undefined;
  return async () => {
    keyring ??= createKeyring(await (await import('./secrets.ts')).readSecret(secretId));
    return keyring;
  };
}
