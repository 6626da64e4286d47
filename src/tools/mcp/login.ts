import { randomBytes } from "node:crypto";
import type { RemoteServer } from "../../config/mcp.js";
import { messageOf, SetupError } from "../../ports/errors.js";
import type { Shelf } from "../../ports/store.js";
import { clip, oneLine } from "../../util/text.js";
import { belongsTo } from "./accounts/names.js";
import {
  beginAuthorisation,
  explainAuthorisation,
  finishAuthorisation,
  REGISTERED_PORT,
} from "./authorise.js";
import { listenForCallback, type Terminal } from "./callback.js";
import type { Credentials } from "./credentials.js";
import { withoutSecrets } from "./failures.js";
import { exclusively } from "./lock.js";
import { joinScopes } from "./scopes.js";
import { readSignIn, scopesOf } from "./sign-in.js";

/** An earlier sign-in stays until this one has succeeded. */
export async function logIn(server: RemoteServer, credentials: Shelf, terminal: Terminal): Promise<void> {
  const earlier = await readSignIn(server, credentials, server.name);
  const moreScope = earlier?.lacks && joinScopes(scopesOf(earlier), earlier.lacks);
  const state = randomBytes(24).toString("base64url");
  const { clientId, callbackPort = clientId ? REGISTERED_PORT : 0 } = server.oauth;
  const callback = await listenForCallback(callbackPort, state);
  const signIn = await beginAuthorisation(server, { redirectUrl: callback.url, state, moreScope })
    .then(async (begun) => {
      terminal.print(
        `Sign in to ${server.name} at:\n\n  ${begun.url}\n\nIf your browser is on another machine, it ends on ` +
          `a page that does not load, at ${callback.url}. Paste that page's whole address here.`,
      );
      terminal.openBrowser(begun.url);
      return finishAuthorisation(server, begun, await callback.answer(terminal));
    })
    .catch((error) => Promise.reject(explain(error, server)))
    .finally(callback.close);
  await exclusively(credentials, server.name, () => credentials.put(server.name, signIn));
}

/** Says whether there was a sign-in. It opens nothing, so it also works once a key is lost. */
export async function logOut(server: string, credentials: Credentials, everyone = false): Promise<boolean> {
  const names = (await credentials.names()).filter((name) =>
    everyone ? belongsTo(server, name) : name === server,
  );
  for (const name of names) await exclusively(credentials, name, () => credentials.remove(name));
  return names.length > 0;
}

function explain(error: unknown, server: RemoteServer): SetupError {
  if (error instanceof SetupError) return error;
  const said = clip(oneLine(withoutSecrets(messageOf(error), server)), 300);
  const why =
    explainAuthorisation(error, server) ??
    `${said.replace(/\.?$/, ".")} Check its entry in mcp.json, and try again.`;
  return new SetupError(`Could not sign in to ${server.name}. ${why}`);
}
