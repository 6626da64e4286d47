import { expect, it } from "vitest";
import { maySaveFacts } from "../../src/agent/access/rules.js";
import { emptyWorkingSet } from "../../src/agent/memory/working-set.js";
import { parseSettings } from "../../src/config/settings.js";

it.each([
  ["legal", false],
  ["support", true],
  [undefined, false],
])("facts that are off in #legal may be saved in a channel named %s: %s", (channelName, expected) => {
  const place = { platform: "slack", workspace: "T1", channel: "C1", channelName, direct: false };
  const scope = { place, requester: { id: "U1", name: "Alice", groups: [] }, workingSet: emptyWorkingSet() };
  expect(maySaveFacts(parseSettings("channels: {legal: {facts: off}}"), scope)).toBe(expected);
});
