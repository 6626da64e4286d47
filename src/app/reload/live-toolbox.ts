import type { Toolbox } from "../../ports/tools.js";

/** The latest toolbox, for work that outlasts a reload. */
export class LiveToolbox implements Toolbox {
  #current: Toolbox;
  readonly #running = new Set<Promise<unknown>>();

  constructor(first: Toolbox) {
    this.#current = first;
  }

  /** Resolves once the calls that began before it have ended. */
  async replace(next: Toolbox): Promise<void> {
    this.#current = next;
    await Promise.allSettled(this.#running);
  }

  get accounts(): Toolbox["accounts"] {
    return this.#current.accounts;
  }

  whenListed: Toolbox["whenListed"] = (tool) => this.#current.whenListed(tool);
  offer: Toolbox["offer"] = (scope) => this.#current.offer(scope);
  shortlist: Toolbox["shortlist"] = (scope, tokens) => this.#current.shortlist(scope, tokens);
  guides: Toolbox["guides"] = (tools) => this.#current.guides(tools);
  skills: Toolbox["skills"] = (scope) => this.#current.skills(scope);
  outages: Toolbox["outages"] = () => this.#current.outages();
  traits: Toolbox["traits"] = (tool) => this.#current.traits(tool);
  check: Toolbox["check"] = (tool, json, scope) => this.#current.check(tool, json, scope);
  preview: Toolbox["preview"] = (invocation, options) =>
    this.#track(this.#current.preview(invocation, options));
  run: Toolbox["run"] = (invocation, options) => this.#track(this.#current.run(invocation, options));

  #track<Result>(call: Promise<Result>): Promise<Result> {
    this.#running.add(call);
    return call.finally(() => this.#running.delete(call));
  }
}
