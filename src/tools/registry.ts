import { digest, isAllowedIn, mayUseTools, rulesOf, toolTokens } from "../agent/index.js";
import { SetupError } from "../ports/errors.js";
import type { JsonObject } from "../ports/json.js";
import type { ApprovalRule, Settings, ToolSettings } from "../ports/settings.js";
import { READ_ATTACHMENT, type Scope, type ToolTraits } from "../ports/tools.js";
import { mergeMatching } from "../util/globs.js";
import { type CardParts, cardPartsOf, cardTraits } from "./cards/traits.js";
import { checkSettings } from "./check-settings.js";
import { type Definition, fromSchemaTool } from "./definitions.js";
import type { SchemaTool, ToolSource } from "./source.js";

const DEFAULT_TIMEOUT_MS = 60_000;

/** A tool with the operator's settings applied. */
export interface Entry
  extends Pick<
    Definition,
    | "spec"
    | "summary"
    | "tier"
    | "server"
    | "signsIn"
    | "onDemand"
    | "notForHelpers"
    | "isOffered"
    | "sourceOf"
    | "validate"
    | "run"
  > {
  traits: ToolTraits;
  settings: ToolSettings;
  card: CardParts;
  timeoutMs: number;
  /** What it costs in a prompt. */
  tokens: number;
  /** Takes its place in the prompt while one of its parameters is of no use. */
  brief?: Pick<Entry, "spec" | "tokens"> & { unless(scope: Scope): boolean };
}

export class Registry {
  readonly #fixed: Entry[];
  #listed: SchemaTool[] | undefined;
  #entries: Map<string, Entry>;

  constructor(
    definitions: Definition[],
    private readonly source: ToolSource | undefined,
    private readonly settings: Settings,
  ) {
    checkNames(definitions);
    this.#fixed = definitions.map((definition) => configure(definition, settings));
    this.#entries = enabledByName(this.#fixed);
    checkSettings(definitions, settings, (name) => this.#entries.get(name)?.traits);
  }

  /** The very same map until a source's tools change. */
  get entries(): Map<string, Entry> {
    const listed = this.source?.tools();
    if (listed && listed !== this.#listed) {
      const isFree = ({ name }: SchemaTool): boolean => !this.#fixed.some(({ spec }) => spec.name === name);
      const outside = listed.filter(isFree).map((tool) => configure(fromSchemaTool(tool), this.settings));
      this.#entries = enabledByName([...this.#fixed, ...outside]);
      this.#listed = listed;
    }
    return this.#entries;
  }

  offered(scope: Scope): Entry[] {
    return [...this.entries.values()]
      .filter((entry) => this.#isOffered(entry, scope))
      .map((entry) =>
        entry.brief && !entry.brief.unless(scope)
          ? { ...entry, spec: entry.brief.spec, tokens: entry.brief.tokens }
          : entry,
      );
  }

  find(name: string, scope: Scope): Entry | undefined {
    const entry = this.entries.get(name);
    return entry && this.#isOffered(entry, scope) ? entry : undefined;
  }

  traits(name: string): ToolTraits | undefined {
    const entry = this.entries.get(name);
    if (entry || !this.source?.isPending(name)) return entry?.traits;
    // Its card may be waiting from before a restart, and must keep its policy meanwhile.
    const settings = mergeMatching(this.settings.tools, name);
    const { enabled, approval = [], secrets = [] } = settings;
    return enabled === false
      ? undefined
      : {
          effect: "write",
          fingerprint: undefined,
          idempotent: false,
          secrets,
          approval,
          ...cardTraits(settings),
        };
  }

  #isOffered({ spec: { name }, tier, traits, notForHelpers, isOffered }: Entry, scope: Scope): boolean {
    if (scope.isHelper && (notForHelpers || traits.effect === "write" || traits.changesMemory)) return false;
    // A guest's own attachment is part of their message.
    if (!mayUseTools(this.settings, scope.requester) && name !== READ_ATTACHMENT) return false;
    return (
      (tier === "bookkeeping" || isAllowedIn(this.settings, scope.place, name)) &&
      (isOffered?.(scope) ?? true)
    );
  }
}

function enabledByName(entries: Entry[]): Map<string, Entry> {
  return new Map(
    entries.filter(({ settings }) => settings.enabled !== false).map((entry) => [entry.spec.name, entry]),
  );
}

function configure(definition: Definition, { tools, declared }: Settings): Entry {
  const { summary, tier, server, shape, isOffered, sourceOf, validate, run } = definition;
  const { name, description } = definition.spec;
  const settings = tier === "bookkeeping" ? (tools.get(name) ?? {}) : mergeMatching(tools, name);
  const named = tools.get(name)?.approval;
  const effect = settings.effect ?? definition.effect;
  const action = declared.get(name)?.action;
  const card = cardPartsOf(definition.card ?? {}, settings);
  const traits: ToolTraits = {
    ...cardTraits(card),
    summary,
    parameters: definition.spec.parameters,
    effect,
    fingerprint: digest([effect, JSON.stringify({ shape, action })], 16),
    idempotent: settings.idempotent ?? definition.idempotent ?? false,
    secrets: [...(definition.secrets ?? []), ...(settings.secrets ?? [])],
    approval: definition.approval ? keepGuard(definition.approval, named) : (settings.approval ?? []),
    // As with approval, a glob does not loosen what a built-in tool says of itself.
    trusted: (tier === "builtin" ? tools.get(name) : settings)?.trusted ?? definition.trusted,
    sends: (tier === "builtin" ? tools.get(name) : settings)?.sends ?? definition.sends,
    changesMemory: definition.changesMemory,
    account: definition.account,
    isWaived: named ? undefined : definition.isWaived,
  };
  const spec = { ...definition.spec, description: description + markOf(traits) };
  return {
    spec,
    summary,
    tier,
    server,
    signsIn: definition.signsIn,
    onDemand: definition.onDemand,
    notForHelpers: definition.notForHelpers,
    isOffered,
    sourceOf,
    validate,
    run,
    settings,
    card,
    timeoutMs: settings.timeoutMs ?? definition.timeoutMs ?? DEFAULT_TIMEOUT_MS,
    tokens: toolTokens(spec),
    brief: definition.hides && briefOf(spec, definition.hides),
    traits,
  };
}

function briefOf(
  whole: Entry["spec"],
  { parameter, unless }: NonNullable<Definition["hides"]>,
): Entry["brief"] {
  const { [parameter]: _hidden, ...properties } = whole.parameters.properties as JsonObject;
  const spec = { ...whole, parameters: { ...whole.parameters, properties } };
  return { spec, tokens: toolTokens(spec), unless };
}

/** Tells the model what a call sets off. It names no threshold, which would invite splitting a sum. */
function markOf(traits: ToolTraits): string {
  const { effect, isWaived } = traits;
  const asks = rulesOf(traits).map(({ policy }) => policy !== "never");
  const gate = asks.includes(false) || isWaived ? "may need approval" : "needs approval";
  if (!asks.includes(true)) return effect === "write" ? " [write, runs at once]" : "";
  return effect === "write" ? ` [write, ${gate}]` : ` [${gate}]`;
}

/**
 * A built-in tool's own policy gives way only to a setting under its exact name, and keeps its
 * approvers unless that names others. Otherwise `"*": {approval: always}` would loosen it.
 */
function keepGuard(own: ApprovalRule[], named: ApprovalRule[] | undefined): ApprovalRule[] {
  const approvers = own.flatMap(({ policy }) => (policy === "never" ? [] : policy.approvers));
  const guarded = (named ?? []).map(({ policy, ...conditions }) => ({
    ...conditions,
    policy: policy !== "never" && policy.approvers.length === 0 ? { ...policy, approvers } : policy,
  }));
  return [...guarded, ...own];
}

function checkNames(definitions: Definition[]): void {
  for (const { spec, tier } of definitions) {
    const other = definitions.find(
      (candidate) => candidate.spec !== spec && candidate.spec.name === spec.name,
    );
    if (tier !== "team" || !other) continue;
    const clash =
      other.tier === "team"
        ? "is defined both in tools/ and in errand.yaml"
        : "is the name of a built-in tool";
    throw new SetupError(`The tool "${spec.name}" ${clash}. Give yours another name.`);
  }
}
