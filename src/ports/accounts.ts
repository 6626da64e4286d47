/** Whose account. The same id on another platform is someone else. */
export interface AccountOwner {
  id: string;
  name: string;
  platform: string;
}

/** People's own sign-ins to tool servers. */
export interface Accounts {
  /** Each server that takes one. `since` is absent if they are not signed in. */
  list(owner: AccountOwner): Promise<{ server: string; since?: number }[]>;
  /** Says whether there was a sign-in. */
  disconnect(owner: AccountOwner, server: string): Promise<boolean>;
}

/** For a conversation in which a call waits for this sign-in. */
export interface SignedIn {
  type: "signed_in";
  server: string;
  personId: string;
}
