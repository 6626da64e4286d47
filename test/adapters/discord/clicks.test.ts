import { expect } from "vitest";
import { card, gate, type Office, present, test } from "./harness.js";

const CALLBACK = "POST /interactions/:id/:token/callback";

async function postCard({ discord, lobby, send }: Office, content = card()) {
  await send(lobby, content);
  return present(discord.messages(lobby).at(-1));
}

test("Approval: wrong person: a click is stored, and can be answered in private", async ({ office }) => {
  const { discord, intake, adapter, bob, lobby } = office;
  expect(await discord.click(bob, await postCard(office), "Approve")).toBe(true);
  expect(intake.clicks).toMatchObject([
    { controlId: "c1.approve", person: { id: bob, name: "Bob" }, address: lobby },
  ]);
  await adapter.whisper(present(intake.clicks[0]).address, bob, "Only Ann may.", "w");
  expect(discord.whispers(bob)).toEqual(["Only Ann may."]);
  expect(discord.messages(lobby)).toHaveLength(1);
});

test("a pick from a select names its choice", async ({ office }) => {
  const choices = Array.from({ length: 30 }, (_, index) => ({ id: `c1.o${index}`, label: `Room ${index}` }));
  await office.discord.click(office.ann, await postCard(office, card({ choices })), "Room 27");
  expect(office.intake.clicks).toMatchObject([{ controlId: "c1.o27" }]);
});

test("a form opens only if its answer can be stored, and only its submission is a click", async ({
  office,
}) => {
  const { discord, intake, ann } = office;
  const shown = await postCard(office);
  intake.down = true;
  expect(await discord.click(ann, shown, "Deny with reason…")).toBe(true);
  expect(discord.whispers(ann)).toEqual([expect.stringContaining("try again")]);
  intake.down = false;
  expect(await discord.click(ann, shown, "Deny with reason…", "Too much.\nAsk Bob.")).toBe(true);
  expect(intake.offered).toMatchObject([
    { type: "click", controlId: "c1.reason", text: "Too much.\nAsk Bob." },
  ]);
});

test("Approval: double click: two clicks are two events, whichever replica wins each", async ({ office }) => {
  const { discord, intake, logs, ann, adapter, connect } = office;
  const other = await connect();
  const shown = await postCard(office);
  const clicks = [discord.click(ann, shown, "Approve"), discord.click(ann, shown, "Approve")];
  expect(await Promise.all(clicks)).toEqual([true, true]);
  await expect.poll(() => discord.calls(CALLBACK)).toBe(4);
  await Promise.all([adapter.stop(), other.stop()]);
  expect(intake.clicks).toHaveLength(2);
  expect(logs.filter(({ level }) => level === "warn" || level === "error")).toEqual([]);
});

test("Approval: restart: a card from before it can be clicked, in a DM too", async ({ office }) => {
  const { discord, intake, adapter, ann, connect, send } = office;
  const dm = { platform: "discord", ...discord.openDm(ann) };
  await send(dm, card());
  await adapter.stop();
  await connect();
  expect(await discord.click(ann, present(discord.messages(dm)[0]), "Approve")).toBe(true);
  expect(intake.clicks).toMatchObject([{ person: { id: ann }, address: dm }]);
});

test("Approval/question: expiry: the buttons go, and a late click still gets its response", async ({
  office,
}) => {
  const { discord, intake, adapter, ann, lobby, send } = office;
  const id = present((await send(lobby, card()))[0]);
  const stale = present(discord.messages(lobby)[0]);
  const part = present(adapter.render(card({ controls: [], footer: "Expired." }))[0]);
  await adapter.edit({ to: lobby, key: "card", part }, id);
  expect(discord.messages(lobby)).toMatchObject([{ text: "Run `refund`?\n\nExpired.", buttons: [] }]);
  expect(await discord.click(ann, stale, "Approve")).toBe(true);
  expect(intake.clicks).toHaveLength(1);
});

test("with the store down, the clicker is told in private to try again", async ({ office }) => {
  const { discord, intake, ann } = office;
  const shown = await postCard(office);
  intake.down = true;
  expect(await discord.click(ann, shown, "Approve")).toBe(true);
  expect(discord.whispers(ann)).toEqual([expect.stringContaining("try again")]);
});

test("a click neither overtakes a held message nor takes effect after it was turned down", async ({
  office,
}) => {
  const { discord, intake, ann, general, heard } = office;
  const shown = await postCard(office);
  const slow = gate();
  intake.afterStoring = () => slow.opened;
  await discord.mention(ann, general, "make it Friday");
  const clicked = discord.click(ann, shown, "Approve");
  await expect.poll(() => discord.calls(CALLBACK)).toBe(1);
  // On a loaded machine the response may miss Discord's deadline.
  expect(discord.whispers(ann)).toEqual((await clicked) ? [expect.stringContaining("try again")] : []);
  slow.open();
  await discord.mention(ann, general, "last");
  await heard("last");
  expect(intake.clicks).toEqual([]);
});

test("a whisper that outruns the click's acknowledgement stays private", async ({ office }) => {
  const { discord, intake, adapter, ann, lobby } = office;
  const shown = await postCard(office);
  const firstTry = gate();
  let whispered: Promise<void> | undefined;
  intake.afterStoring = ({ address }) => {
    whispered = adapter.whisper(address, ann, "Not yours.", "w");
    return firstTry.opened;
  };
  discord.intercept = (route) => void (route === "POST /webhooks/:id/:token" && firstTry.open());
  await discord.click(ann, shown, "Approve");
  await whispered;
  expect(discord.whispers(ann)).toEqual(["Not yours."]);
  expect(discord.messages(lobby)).toHaveLength(1);
});

test("with no usable token, a whisper is one message in the person's DM", async ({ office }) => {
  const { discord, intake, adapter, ann, general, lobby } = office;
  await discord.click(ann, await postCard(office), "Approve");
  discord.expireNoncesAndTokens();
  await adapter.whisper(present(intake.clicks[0]).address, ann, "Too late.", "w");
  await adapter.whisper(lobby, ann, "Too late.", "w");
  expect(discord.whispers(ann)).toEqual([`-# From <#${general}>\nToo late.`]);
  expect(discord.messages(lobby)).toHaveLength(1);
});

test("a whisper in a DM stays there only if the DM is that person's", async ({ office }) => {
  const { discord, adapter, ann, bob, textsAt } = office;
  const dm = { platform: "discord", ...discord.openDm(ann) };
  await adapter.whisper(dm, ann, "For Ann.", "a");
  await adapter.whisper(dm, bob, "For Bob.", "b");
  expect(textsAt(dm)).toEqual(["For Ann."]);
  expect(discord.whispers(bob)).toEqual([expect.stringContaining("For Bob.")]);
});

test("with DMs closed, the channel is told only how to open them", async ({ office }) => {
  const { discord, adapter, ann, lobby } = office;
  discord.closeDms(ann);
  await adapter.whisper(lobby, ann, "Hush.", "w");
  await adapter.whisper(lobby, ann, "Hush.", "w");
  const shown = discord.messages(lobby);
  expect(shown).toMatchObject([{ text: expect.stringMatching(/privately.*Privacy Settings/), pings: [] }]);
  expect(shown[0]?.text).not.toContain("Hush");
});

test("a failed whisper's error holds neither the token nor the text", async ({ office }) => {
  const { discord, intake, adapter, ann } = office;
  await discord.click(ann, await postCard(office), "Approve");
  const { address } = present(intake.clicks[0]);
  discord.intercept = () => ({ type: "server_error" });
  const error = await adapter.whisper(address, ann, "Hush.", "w").catch((reason) => reason);
  const everything = JSON.stringify(error, Object.getOwnPropertyNames(error));
  expect(everything).toContain("status 500");
  expect(everything).not.toMatch(new RegExp(`Hush|${present(address.hints?.token)}`));
});

test("the largest form fits, and its submission opens no other", async ({ office }) => {
  const { discord, intake, ann, lobby, send } = office;
  const fields = Array.from({ length: 20 }, (_, index) => ({
    name: `argument${index}`,
    label: `${index}`.padEnd(45, "l"),
    value: "v".repeat(3000),
    optional: false,
    multiline: true,
  }));
  intake.formOf = async () => ({ title: "Edit", label: "Changes", maxLength: 3000, fields });
  await send(lobby, card());
  expect(await discord.click(ann, present(discord.messages(lobby)[0]), "Approve", {})).toBe(true);
  const values = Object.fromEntries(fields.slice(0, 4).map(({ name, value }) => [name, value]));
  expect(intake.clicks.map(({ text, values }) => ({ text, values }))).toEqual([{ text: "", values }]);
  const others = fields.slice(4).map(({ name }) => name);
  expect(discord.lastForm().at(-1)?.hint).toBe(`For ${others.join(", ")}`);
});
