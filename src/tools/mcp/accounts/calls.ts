import { conversationIdOf } from "../../../agent/index.js";
import type { RemoteServer } from "../../../config/mcp.js";
import { isObject, type Json } from "../../../ports/json.js";
import { type Answer, Suspended } from "../../../ports/suspension.js";
import { aborted } from "../../../util/async.js";
import { ToolError } from "../../define-tool.js";
import type { SourceContext } from "../../source.js";
import { explainAuthorisation } from "../authorise.js";
import { NO_TIMEOUT_MS, type Request } from "../catalogue.js";
import { diagnose, explainCall, isSessionRefused, lackOfScope, statusOf } from "../failures.js";
import type { McpOutput } from "../files.js";
import { exclusively } from "../lock.js";
import { addsScope, joinScopes } from "../scopes.js";
import type { Session } from "../session.js";
import { readSignIn, SignIn, type StoredSignIn, scopesOf } from "../sign-in.js";
import { SignInRefused } from "./landing.js";
import { LINK_MS, type LinkOptions, type Links } from "./links.js";
import type { Lister } from "./lister.js";
import { accountName, ownerIdOf } from "./names.js";
import { OwnSession } from "./own-session.js";
import { POOL_LIMITS, Pool, type PoolLimits } from "./pool.js";

export interface CallOptions extends LinkOptions {
  startTimeoutMs: number;
  poolLimits?: PoolLimits;
}

/** What a sign-in card brings back to its call. */
interface Waited {
  linkId?: string;
  moreScope?: string;
  /** To a question of the server's, which the sign-in has kept from reaching it. */
  answer?: Answer;
}

/** The request itself was never sent. */
class NotOpened extends Error {}

/** Makes each call as its requester, or ends it with a link to sign in. */
export class OwnCalls {
  readonly #pool: Pool<OwnSession>;

  constructor(
    private readonly server: RemoteServer,
    private readonly links: Links,
    private readonly lister: Lister,
    private readonly options: CallOptions,
  ) {
    this.#pool = new Pool(options.poolLimits ?? POOL_LIMITS);
  }

  async send(request: Request, given: SourceContext): Promise<McpOutput> {
    const { owner, answer, signal } = given;
    const cameBack = isObject(answer?.state) ? (answer.state.signIn as Waited | undefined) : undefined;
    const waited = cameBack ?? { answer };
    const pasted = cameBack && answer?.text;
    const problem = pasted ? await this.#takePaste(given, pasted) : undefined;
    // After a wrong paste the earlier link stays good, as they may have signed in through it.
    const asking = { ...waited, linkId: pasted ? undefined : waited.linkId, problem };

    const name = accountName(this.server.name, ownerIdOf(owner));
    const stored = await readSignIn(this.server, this.options.credentials, name).catch(this.#notRun);
    if (!stored) return this.#ask(given, asking);
    try {
      return await this.#call(name, stored, request, { ...given, answer: waited.answer });
    } catch (thrown) {
      const error = thrown instanceof NotOpened ? thrown.cause : thrown;
      const had = joinScopes(scopesOf(stored), waited.moreScope);
      if (statusOf(error) === 401) {
        await this.#forget(name, stored).catch(this.#notRun);
        return this.#ask(given, {
          ...asking,
          moreScope: had,
          problem: problem ?? "Your last sign-in is no longer accepted.",
        });
      }
      const lack = lackOfScope(error);
      // Asking again for what was asked for and not given would never end.
      if (lack && addsScope(stored.scope, lack.scope)) {
        const more = `Your sign-in does not allow this yet. It also needs: ${lack.scope}`;
        return this.#ask(given, {
          ...asking,
          moreScope: joinScopes(had, lack.scope),
          problem: problem ?? more,
        });
      }
      if (lack || statusOf(error) === 403) {
        const server = this.server.name;
        throw new ToolError(
          `Not run: their ${server} account is not allowed this. Once it is, they can say "disconnect ${server}" and ask again.`,
        );
      }
      if (!(thrown instanceof NotOpened)) throw explainCall(error, this.server, signal);
      throw new ToolError(
        `Not run: the MCP server ${this.server.name} is unavailable. ${diagnose(error, this.server).summary}`,
      );
    }
  }

  /** Other replicas' sessions get no token from now on, and close when idle. */
  hangUp(name: string): void {
    this.#pool.drop(({ signIn }) => signIn?.name === name);
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  async #call(
    name: string,
    stored: StoredSignIn,
    request: Request,
    context: SourceContext,
  ): Promise<McpOutput> {
    const { signal } = context;
    // A later sign-in may be to another account, so it gets a session of its own.
    const key = `${name}:${stored.since}`;
    const attempt = (): Promise<McpOutput> =>
      this.#pool.use(
        key,
        () => this.#newSession(name, stored),
        async (own) => {
          const session = await Promise.race([this.#prepare(own, context), aborted(signal)]);
          if (!session || signal.aborted)
            throw new ToolError("Not run: it was cancelled before it was sent.");
          return session
            .use((client) => request(client, { signal, timeout: NO_TIMEOUT_MS }, context))
            .catch((error) => {
              if (isSessionRefused(error) || statusOf(error) === 401)
                this.#pool.drop((other) => other === own);
              throw error;
            });
        },
      );
    return attempt().catch((error) =>
      isSessionRefused(error instanceof NotOpened ? error.cause : error) ? attempt() : Promise.reject(error),
    );
  }

  #newSession(name: string, { since, registered }: StoredSignIn): OwnSession {
    const { credentials, startTimeoutMs } = this.options;
    const onClientRefused = (): Promise<void> => this.links.clients.forget(registered);
    const signIn = new SignIn(this.server, credentials, { name, since, onClientRefused });
    const onClose = (): void => this.#pool.drop((other) => other === own);
    const own: OwnSession = new OwnSession(this.server, signIn, { startTimeoutMs, onClose });
    return own;
  }

  async #prepare(own: OwnSession, { owner }: SourceContext): Promise<Session> {
    try {
      if (this.lister.listedBy === "people" && own.isListDue)
        await this.lister.learn(ownerIdOf(owner), await own.list());
      return await own.open();
    } catch (cause) {
      this.#pool.drop((other) => other === own);
      throw new NotOpened("No session.", { cause });
    }
  }

  /** Says what was wrong with it, if anything. */
  #takePaste({ owner }: SourceContext, address: string): Promise<string | undefined> {
    return this.links.takePaste(owner, address).then(
      () => undefined,
      (error) => (error instanceof SignInRefused ? error.message : this.#notRun(error)),
    );
  }

  async #ask({ owner, place }: SourceContext, asking: Waited & { problem?: string }): Promise<never> {
    const { linkId: replaces, moreScope, answer, problem } = asking;
    const { id, url, takesAddress } = await this.links
      .issue(owner, conversationIdOf(place), { moreScope, replaces })
      .catch(this.#notRun);
    const state: Json = JSON.parse(
      JSON.stringify({ signIn: { linkId: id, moreScope, answer } satisfies Waited }),
    );
    throw new Suspended({
      kind: "sign_in",
      server: this.server.name,
      url,
      linkMs: LINK_MS,
      takesAddress,
      problem,
      state,
    });
  }

  /** Unless they have signed in again meanwhile. */
  #forget(name: string, refused: StoredSignIn): Promise<void> {
    const { credentials } = this.options;
    return exclusively(credentials, name, async () => {
      if ((await readSignIn(this.server, credentials, name))?.since === refused.since)
        await credentials.remove(name);
    });
  }

  /** A `ToolError`, so that a write is known not to have run. */
  readonly #notRun = (error: unknown): never => {
    const { server } = this;
    this.options.log.warn({ server: server.name, err: error }, "sign-in unavailable");
    const why = explainAuthorisation(error, server) ?? "Errand's log has the cause.";
    throw new ToolError(`Not run: signing in to ${server.name} is not possible just now. ${why}`);
  };
}
