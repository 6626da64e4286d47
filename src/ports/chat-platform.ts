import type { RequestListener } from "node:http";
import type { Adapter } from "./adapter.js";
import type { Place } from "./events.js";
import type { Approvals, Finding } from "./findings.js";
import type { Greeting } from "./home.js";
import type { Log } from "./log.js";
import type { Platform } from "./platform.js";
import type { ChannelSettings, Settings } from "./settings.js";
import type { Variables } from "./variables.js";

/** A platform that variables switch on. */
export interface ChatPlatform<Config = unknown> extends Platform {
  title: string;
  variables: string[];
  /** Those of its variables that `errand init` takes as flags. The first switches the platform on. */
  tokens: [string, ...string[]];
  /** Undefined if it is not switched on. Faults are left in `variables`. */
  read(variables: Variables): Config | undefined;
  connect(config: Config, context: ConnectContext): Promise<ConnectedAdapter>;
  /** For `errand doctor`. It posts nothing, and opens no connection that would take a running bot's events. */
  check(config: Config, context: CheckContext): AsyncIterable<Finding>;
  /** For `errand init`. */
  setUp(wizard: Wizard): Promise<void>;
}

export interface ConnectContext {
  log: Log;
  settingsOf(place: Place): ChannelSettings;
  /** Why the settings keep that channel from being read for a request made here, if they do. */
  refuseToRead(source: Place, from: Place): string | undefined;
  greeting(): Greeting;
}

export interface ConnectedAdapter extends Adapter {
  /** Where the platform posts its events, if it does. The listener gets each request with its body unread. */
  readonly route?: Route;
}

export interface Route {
  path: string;
  listener: RequestListener;
}

export interface CheckContext {
  /** Undefined while they have a fault. */
  settings: Settings | undefined;
  approvals: Approvals;
  /** No other chat platform is switched on. */
  isAlone: boolean;
  /** Asks the platform whether it would take each kind of card, where it can say so without a post. */
  tryCards?: boolean;
  log: Log;
}

/** What `errand init` offers to a platform. */
export interface Wizard {
  log: Log;
  /** From a flag, the environment, `.env` or an answer. */
  valueOf(variable: string): string | undefined;
  /** Carries a variable that is already set over to `.env`. */
  inherit(variable: string): void;
  /** Asks unless it is set, and again until it passes the check or is kept as it is. */
  askToken(
    variable: string,
    question: string,
    check: (token: string) => AsyncIterable<Finding>,
  ): Promise<void>;
  tell(text: string): void;
  link(text: string, url: string): void;
}
