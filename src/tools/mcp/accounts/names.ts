import { digest } from "../../../agent/index.js";
import type { AccountOwner } from "../../../ports/accounts.js";

// What is kept for a server with an account for each person. A shared sign-in is under the server's bare name.

const PERSON = "person:";
const PENDING = ":pending";

export const serverIdOf = (server: string): string => digest([server], 12);
export const ownerIdOf = ({ platform, id }: AccountOwner): string => digest([platform, id], 32);

export const accountName = (server: string, ownerId: string): string =>
  `${PERSON}${serverIdOf(server)}:${ownerId}`;
export const pendingName = (server: string, ownerId: string): string =>
  accountName(server, ownerId) + PENDING;
export const toolListName = (server: string): string => `server:${serverIdOf(server)}:tools`;
export const clientsName = (server: string): string => `server:${serverIdOf(server)}:clients`;

export const isPersonal = (name: string): boolean => name.startsWith(PERSON);
export const isPendingName = (name: string): boolean => isPersonal(name) && name.endsWith(PENDING);
export const belongsTo = (server: string, name: string): boolean =>
  [server, toolListName(server), clientsName(server)].includes(name) ||
  name.startsWith(accountName(server, ""));
