import { Option } from "commander";
import { CHAT_PLATFORMS } from "../../adapters/platforms.js";

/** `--slack-bot-token` for `SLACK_BOT_TOKEN`. */
export function flagFor(variable: string): Option {
  const flag = `--${variable.toLowerCase().replaceAll("_", "-")} <token>`;
  return new Option(flag, `or set ${variable}, which stays out of shell history`);
}

export const PLATFORM_FLAGS = CHAT_PLATFORMS.flatMap(({ name, title, tokens }) => [
  new Option(`--${name}`, `use ${title}`),
  ...tokens.map(flagFor),
]);
