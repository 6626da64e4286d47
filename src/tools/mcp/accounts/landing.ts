import type { AccountOwner } from "../../../ports/accounts.js";

// What the listener's pages need of a sign-in. This file loads no SDK.

export const LANDING_PATH = "/accounts/sign-in";
export const CALLBACK_PATH = "/accounts/callback";
export const SPENT_LINK = "That sign-in link has expired, or has been used or replaced.";

export interface Landing {
  owner: AccountOwner;
  server: string;
}

/** Its message is for the person. */
export class SignInRefused extends Error {
  override readonly name = "SignInRefused";
}

/** `browser` is the secret in that browser's cookie. Each may throw `SignInRefused`. */
export interface BrowserSignIns {
  publicUrl: string;
  /** Changes nothing. */
  describe(state: string, browser: string): Promise<Landing>;
  /** Gives the authorisation server's address. */
  begin(state: string, browser: string): Promise<string>;
  finish(answer: URLSearchParams, browser: string): Promise<Landing>;
}
