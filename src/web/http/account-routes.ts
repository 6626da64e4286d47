import { createHash, randomBytes } from "node:crypto";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { getCookie, setCookie } from "hono/cookie";
import { html, raw } from "hono/html";
import { secureHeaders } from "hono/secure-headers";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Log } from "../../ports/log.js";
import {
  type BrowserSignIns,
  CALLBACK_PATH,
  LANDING_PATH,
  type Landing,
  SignInRefused,
} from "../../tools/mcp/accounts/landing.js";

const STYLE =
  ":root{color-scheme:light dark}body{font:1.1rem/1.5 system-ui,sans-serif;max-width:34rem;margin:4rem auto;padding:0 1rem}" +
  "button{font:inherit;padding:.5rem 1.25rem}";
const COOKIE_SECONDS = 3600;
const LARGEST_FORM_BYTES = 1024;
const NEW_LINK = "To try again, press New link on the card in your chat.";

const hashOf = (text: string): string => createHash("sha256").update(text).digest("base64");

// No `form-action`: browsers apply it to each redirect, and an authorisation server may send them anywhere.
const HEADERS = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    styleSrc: [`'sha256-${hashOf(STYLE)}'`],
    baseUri: ["'none'"],
    frameAncestors: ["'none'"],
  },
  xFrameOptions: "DENY",
  strictTransportSecurity: false,
});

/** The pages of a person's sign-in. They are open to anyone, since the link is the proof. */
export function accountRoutes(signIns: BrowserSignIns, log: Log): Hono {
  const secure = signIns.publicUrl.startsWith("https:");
  // The prefix keeps a neighbouring host from planting a cookie that it knows.
  const cookie = `${secure ? "__Host-" : ""}errand-sign-in`;
  const browserOf = (context: Context): string =>
    /^[\da-f]{48}$/.exec(getCookie(context, cookie) ?? "")?.[0] ?? "";

  const app = new Hono();
  app.use("/accounts/*", HEADERS, (context, next) => {
    context.header("Cache-Control", "no-store");
    context.header("X-Robots-Tag", "noindex");
    return next();
  });
  app.onError((error, context) => {
    const isRefusal = error instanceof SignInRefused;
    if (!isRefusal) log.warn({ err: error }, "sign-in unavailable");
    const why = isRefusal ? error.message : "Errand could not do that just now.";
    return page(context, isRefusal ? 400 : 503, "Not signed in", html`<p>${why}</p><p>${NEW_LINK}</p>`);
  });

  app.get(`${LANDING_PATH}/:state`, async (context) => {
    const browser = browserOf(context) || randomBytes(24).toString("hex");
    const landing = await signIns.describe(context.req.param("state"), browser);
    setCookie(context, cookie, browser, {
      httpOnly: true,
      sameSite: "Lax",
      secure,
      path: "/",
      maxAge: COOKIE_SECONDS,
    });
    return page(
      context,
      200,
      `Sign in to ${landing.server}`,
      html`<p>This link is for ${who(landing)}. Errand will use the ${landing.server} account that you sign in with for that person's requests.</p>
<p><strong>If that is not you, or someone sent you this link, close this page.</strong></p>
<form method="post"><input type="hidden" name="proof" value="${hashOf(browser)}"><button>That is me: continue</button></form>`,
    );
  });

  const onError = (context: Context): Response => context.text("The form is too large.", 413);
  app.post(`${LANDING_PATH}/:state`, bodyLimit({ maxSize: LARGEST_FORM_BYTES, onError }), async (context) => {
    const browser = browserOf(context);
    const proof = new URLSearchParams(await context.req.text()).get("proof");
    // Or another site could post the form for someone who never saw whose link it is.
    const isFromPage = (context.req.header("sec-fetch-site") ?? "same-origin") === "same-origin";
    if (!browser || proof !== hashOf(browser) || !isFromPage) {
      throw new SignInRefused("Open the link itself, in a browser that accepts cookies.");
    }
    return context.redirect(await signIns.begin(context.req.param("state"), browser), 303);
  });

  app.get(CALLBACK_PATH, async (context) => {
    const landing = await signIns.finish(new URL(context.req.url).searchParams, browserOf(context));
    return page(
      context,
      200,
      `Signed in to ${landing.server}`,
      html`<p>Errand now uses this account for ${who(landing)}.</p><p>You can close this tab. The request carries on in your chat.</p>`,
    );
  });
  return app;
}

type Markup = ReturnType<typeof html>;

/** With the id, since anyone can take another's name. */
const who = ({ owner }: Landing): Markup =>
  html`<strong><bdi>${owner.name}</bdi></strong> (${owner.id}) on ${owner.platform}`;

async function page(
  context: Context,
  status: ContentfulStatusCode,
  title: string,
  body: Markup,
): Promise<Response> {
  return context.html(
    html`<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title><style>${raw(STYLE)}</style></head><body><h1>${title}</h1>${body}</body></html>`,
    status,
  );
}
