import { createHash, timingSafeEqual } from "node:crypto";
import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";

/** A random one of this length cannot be guessed at any speed, so nobody can lock its owner out by trying. */
const STRONG_LENGTH = 20;
const GUESSES_A_MINUTE = 30;

/** In constant time. With nothing expected, nothing matches. */
export function matches(given: string | undefined, expected: string | undefined): boolean {
  const hash = (text: string): Buffer => createHash("sha256").update(text).digest();
  return given !== undefined && expected !== undefined && timingSafeEqual(hash(given), hash(expected));
}

export function bearerOf(c: Context): string | undefined {
  return /^Bearer +(.+)/i.exec(c.req.header("authorization") ?? "")?.[1];
}

/** Checks what clients offer for the API token, or for a session that is signed with it. */
export class TokenGate {
  readonly #token: string | undefined;
  readonly #onWrong: () => void;
  #wrongAt: number[] = [];

  constructor(token: string | undefined, onWrong: () => void) {
    this.#token = token;
    this.#onWrong = onWrong;
  }

  /** Throws a 429, whatever is given, while a short token has had too many wrong guesses. */
  admits(given: string | undefined, expected = this.#token): boolean {
    if (given === undefined) return false;
    this.#wrongAt = this.#wrongAt.filter((time) => performance.now() - time < 60_000);
    if (this.#wrongAt.length >= GUESSES_A_MINUTE) throw new HTTPException(429);
    if (matches(given, expected)) return true;
    this.#onWrong();
    if (this.#token && this.#token.length < STRONG_LENGTH) this.#wrongAt.push(performance.now());
    return false;
  }
}
