import { createHmac } from "node:crypto";
import { Hono } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { html } from "hono/html";
import { bearerOf, type TokenGate } from "../http/token.ts";
import type { Worker } from "../worker.ts";
import { type Html, page } from "./layout.ts";

const COOKIE = "fairlead";
const SESSION_SECONDS = 12 * 3600;

/** A path of this site, whatever was sent. */
export function localPath(given: unknown): string {
  return typeof given === "string" && /^(?:\/[\w%.~!*'()-]+)+$/.test(given) ? given : "/";
}

function loginPage(next: string, refused = false): Html {
  const body = html`<form class="card login" method="post" action="/login">
    <h1>Sign in</h1>
    ${refused ? html`<p class="notice bad" role="alert">That is not the token.</p>` : ""}
    <label>API token <input type="password" name="token" autocomplete="current-password" required autofocus></label>
    <input type="hidden" name="next" value="${localPath(next)}">
    <button class="primary">Sign in</button>
  </form>`;
  return page("Sign in", body, { signedIn: false });
}

/** Guards every route after it. A session is its end and a signature, so any worker honours it until the token changes. */
export function login({ environment: { apiToken }, config }: Worker, gate: TokenGate): Hono {
  const sessionUntil = (end: number): string | undefined =>
    apiToken && `${end}.${createHmac("sha256", apiToken).update(`session ${end}`).digest("hex")}`;
  return new Hono()
    .post("/login", async (c) => {
      const { token, next } = await c.req.parseBody();
      if (!gate.admits(String(token).trim())) return c.html(loginPage(String(next), true), 401);
      setCookie(c, COOKIE, sessionUntil(Date.now() + SESSION_SECONDS * 1000) ?? "", {
        httpOnly: true,
        // Not Strict, or a link from GitHub would arrive signed out.
        sameSite: "Lax",
        secure: config.url?.startsWith("https:"),
        maxAge: SESSION_SECONDS,
      });
      return c.redirect(localPath(next), 303);
    })
    .post("/logout", (c) => {
      deleteCookie(c, COOKIE);
      return c.redirect("/", 303);
    })
    .use(async (c, next) => {
      const session = getCookie(c, COOKIE) ?? "";
      const end = Number.parseInt(session, 10);
      const signedIn = end > Date.now() && gate.admits(session, sessionUntil(end));
      if (signedIn || gate.admits(bearerOf(c))) return next();
      return c.html(loginPage(c.req.method === "GET" ? new URL(c.req.url).pathname : "/"), 401);
    });
}
