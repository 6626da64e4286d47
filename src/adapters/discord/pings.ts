import type { APIAllowedMentions } from "discord.js";
import type { Directory } from "./directory.js";
import { isSnowflake } from "./ids.js";

/** The people and roles that a message may notify. Never everyone. */
export class Pings {
  private readonly targets: { id: string; isRole: boolean; mention: string }[];

  constructor(ids: string[] | undefined, directory: Directory) {
    this.targets = [...new Set(ids)]
      .filter((id) => isSnowflake(id) && !directory.role(id)?.isEveryone)
      .map((id) => {
        const isRole = directory.role(id) !== undefined;
        return { id, isRole, mention: isRole ? `<@&${id}>` : `<@${id}>` };
      });
  }

  /** Mentions those whom the text does not. */
  missingFrom(text: string): string {
    return this.targets.flatMap(({ mention }) => (text.includes(mention) ? [] : mention)).join(" ");
  }

  allowedIn(text: string): APIAllowedMentions {
    const pinged = this.targets.filter(({ mention }) => text.includes(mention));
    return {
      parse: [],
      roles: pinged.filter(({ isRole }) => isRole).map(({ id }) => id),
      users: pinged.filter(({ isRole }) => !isRole).map(({ id }) => id),
    };
  }
}
