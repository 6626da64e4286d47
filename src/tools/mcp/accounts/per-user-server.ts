import type { RemoteServer } from "../../../config/mcp.js";
import type { AccountOwner } from "../../../ports/accounts.js";
import type { SchemaTool } from "../../source.js";
import { Catalogue } from "../catalogue.js";
import { textOf } from "../failures.js";
import { exclusively } from "../lock.js";
import type { Served, ServerStatus } from "../served.js";
import { readSignIn } from "../sign-in.js";
import { type CallOptions, OwnCalls } from "./calls.js";
import { Links } from "./links.js";
import { Lister } from "./lister.js";
import { accountName, ownerIdOf, pendingName, toolListName } from "./names.js";
import { signInTool } from "./sign-in-tool.js";

const OWN_ACCOUNT = "These tools act in the requester's own account, and sign them in when that is needed.";

/** A server at which each person acts as themselves. */
export class PerUserServer implements Served {
  readonly links: Links;
  readonly #catalogue: Catalogue;
  readonly #lister: Lister;
  readonly #calls: OwnCalls;
  readonly #firstTry: Promise<void>;
  #offered: { from?: SchemaTool[]; tools: SchemaTool[] } = { tools: [] };

  constructor(
    readonly server: RemoteServer,
    private readonly options: CallOptions,
  ) {
    this.#catalogue = new Catalogue(server.name, (...call) => this.#calls.send(...call), options.log, true);
    this.links = new Links(server, options);
    this.#lister = new Lister(server, this.#catalogue, options);
    this.#calls = new OwnCalls(server, this.links, this.#lister, options);
    this.#firstTry = this.#lister.look();
  }

  get tools(): SchemaTool[] {
    const { tools } = this.#catalogue;
    const { listedBy } = this.#lister;
    if (listedBy === undefined || listedBy === "anyone") return tools;
    if (this.#offered.from !== tools) {
      const signIn = signInTool(this.server.name, tools, (context) =>
        this.#calls.send(async () => "", context),
      );
      this.#offered = { from: tools, tools: [...tools, signIn] };
    }
    return this.#offered.tools;
  }

  get guide(): string {
    return [OWN_ACCOUNT, this.#catalogue.instructions].filter(Boolean).join("\n\n");
  }

  get isListed(): boolean {
    return this.#catalogue.isListed;
  }

  /** The tool to call first, while no other is known. */
  get signInFirst(): string | undefined {
    return this.#catalogue.tools.length > 0 ? undefined : this.tools[0]?.name;
  }

  get watched(): string[] {
    return this.#lister.listedBy === "anyone" ? [] : [this.server.name, toolListName(this.server.name)];
  }

  changed(name: string): Promise<void> {
    return name === this.server.name ? this.#lister.look() : this.#lister.reload();
  }

  async tried(): Promise<void> {
    await this.#firstTry;
    if (!this.isListed) await this.#lister.reload();
  }

  status(): ServerStatus {
    const { listedBy, problem } = this.#lister;
    const known = { name: this.server.name, tools: this.#catalogue.tools.length, listedBy };
    if (problem) return { ...known, state: "failed", problem: textOf(problem) };
    return { ...known, state: listedBy ? "ready" : "connecting" };
  }

  async signedInSince(owner: AccountOwner): Promise<number | undefined> {
    const name = accountName(this.server.name, ownerIdOf(owner));
    return (await readSignIn(this.server, this.options.credentials, name))?.since;
  }

  async disconnect(owner: AccountOwner): Promise<boolean> {
    const { credentials } = this.options;
    const name = accountName(this.server.name, ownerIdOf(owner));
    const hadOne = (await this.signedInSince(owner)) !== undefined;
    for (const each of [pendingName(this.server.name, ownerIdOf(owner)), name]) {
      await exclusively(credentials, each, () => credentials.remove(each));
    }
    this.#calls.hangUp(name);
    return hadOne;
  }

  async close(): Promise<void> {
    await Promise.all([this.#lister.close(), this.#calls.close()]);
  }
}
