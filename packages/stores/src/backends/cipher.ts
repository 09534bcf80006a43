import { BACKEND_KEY_VARIABLE, fail } from "@fairlead/model";
import { Decrypter, Encrypter, generateX25519Identity, identityToRecipient } from "age-encryption";
import { fromEnvironment } from "../remote.ts";
import type { ClusterNote } from "./cluster-note.ts";

export interface Cipher {
  seal(data: Buffer): Promise<Buffer>;
  /** `owner` says whose record it is, for messages. */
  open(data: Buffer, owner: string): Promise<Buffer>;
}

interface Keys {
  encrypter: Encrypter;
  decrypter: Decrypter;
}

/** `text` is an age identity file. Its first key encrypts, and any of them may decrypt. */
async function keysOf(text: string, source: string): Promise<Keys> {
  const identities = text.replace(/#.*/g, "").match(/\S+/g) ?? [];
  const keys = { encrypter: new Encrypter(), decrypter: new Decrypter() };
  try {
    for (const identity of identities) keys.decrypter.addIdentity(identity);
    keys.encrypter.addRecipient(await identityToRecipient(identities[0] as string));
    return keys;
  } catch {
    return fail(
      "backend-key-invalid",
      `${source} is not an age key. Make one with age-keygen: it starts with AGE-SECRET-KEY-1.`,
    );
  }
}

/** Encrypts with the key in the environment or else the one in `note`, which the first write makes. */
export function ageCipher(note: () => ClusterNote): Cipher {
  const given = fromEnvironment(BACKEND_KEY_VARIABLE);
  const source = (): string => (given ? BACKEND_KEY_VARIABLE : note().label);
  let found: Promise<Keys | undefined> | undefined;
  let made: Promise<Keys> | undefined;
  const find = async (): Promise<Keys | undefined> => {
    const text = given ?? (await note().read());
    return text === undefined ? undefined : keysOf(text, source());
  };
  /** Only a key that was found is remembered: another run may make it at any time. */
  const keys = async (): Promise<Keys | undefined> => {
    found ??= find();
    const known = await found.catch(() => undefined);
    if (!known) found = find();
    return found;
  };
  const make = async (): Promise<Keys> => {
    await note().create(await generateX25519Identity());
    // Another run's may have come first.
    return (await keys()) ?? make();
  };
  return {
    async seal(data) {
      made ??= keys().then((known) => known ?? make());
      const { encrypter } = await made.catch((error) => {
        made = undefined;
        throw error;
      });
      return Buffer.from(await encrypter.encrypt(data));
    },
    async open(data, owner) {
      const known = await keys();
      const remedy = `Restore the key that wrote them, or put it in ${BACKEND_KEY_VARIABLE}.`;
      if (!known)
        fail("backend-key-missing", `The releases of ${owner} are encrypted, and ${source()} is missing. ${remedy}`);
      try {
        return Buffer.from(await known.decrypter.decrypt(data));
      } catch (error) {
        if (/no identity matched/.test((error as Error).message)) {
          fail("backend-key-wrong", `The key in ${source()} does not open the releases of ${owner}. ${remedy}`);
        }
        return fail("backend-damaged", `A record of ${owner} is damaged. Restore it from a backup.`);
      }
    },
  };
}
