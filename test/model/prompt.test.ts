import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { ModelMessage } from "../../src/ports/model.js";
import { APIS, called, connect, lookup, result, setUp, user } from "./harness.js";

const said = (text: string): ModelMessage => ({ role: "assistant", text, calls: [] });
const thoughtfulCall = { reasoning: "It needs a look-up.", calls: [{ name: "lookup", args: { order: 1 } }] };

describe.each(APIS)("%s", (api) => {
  it("gives repeated and foreign call ids new ones, and keeps each with its result", async () => {
    const { ask, sent } = await setUp(api);
    const ids = ["call_0", "call_0", "functions.lookup:0", "x".repeat(200)];
    await ask({ messages: [user("Hi"), ...ids.flatMap((id, n) => [called(id), result(id, `r${n}`)])] });

    const sentIds = sent().messages.flatMap(({ calls = [] }) => calls.map((call) => call.id));
    expect(sentIds[0]).toBe("call_0");
    expect(sentIds.join("")).toMatch(/^\w+$/);
    expect(sent().messages.filter(({ role }) => role === "tool")).toEqual(
      sentIds.map((id, n) => result(id, `r${n}`)),
    );
  });

  it.each([
    ["look up!", '{"order":', "look_up_", "{}"],
    ["", "[1]", "unnamed", "{}"],
    ["n".repeat(70), '{ "a": 12345678901234567890 }', "n".repeat(64), '{ "a": 12345678901234567890 }'],
    ["lookup", '{"a":"\\ud83d"}', "lookup", '{"a":"\uFFFD"}'],
    ["deep", `{"a":${"[".repeat(500)}${"]".repeat(500)}}`, "deep", "{}"],
  ])("repairs the stored call %j", async (name, args, sentName, sentArgs) => {
    const { ask, sent } = await setUp(api);
    await ask({ messages: [user("Hi"), called("a", name, args), result("a")] });
    expect(sent().messages[1]?.calls).toEqual([{ id: "a", name: sentName, arguments: sentArgs }]);
  });

  it("makes roles alternate, and mends empty texts and lone surrogates", async () => {
    const { ask, sent } = await setUp(api);
    await ask({
      system: "Cut \ud83d",
      messages: [
        user("😀\ude00"),
        said(" "),
        user(""),
        said("One"),
        said("Two"),
        called("a"),
        result("a", ""),
      ],
    });
    expect(sent().system).toBe("Cut \uFFFD");
    expect(sent().messages).toEqual([
      user("😀\uFFFD\n\n(empty message)"),
      { ...called("a"), text: "One\n\nTwo" },
      result("a", "(no output)"),
    ]);
  });

  it("sends no empty list of tools, and no limit below the least allowed", async () => {
    const { ask, sent, server } = await setUp(api);
    await ask({ tools: [], system: "", maxOutputTokens: 3.5 });
    expect(sent().body).not.toHaveProperty("tools");
    expect(server.violations).toEqual([]);
  });

  it("keeps the tools in the order given", async () => {
    const { ask, sent } = await setUp(api);
    await ask({ tools: [lookup, { ...lookup, name: "book" }] });
    expect(sent().tools).toEqual(["lookup", "book"]);
  });

  it("Templates' rules: on the chat API alone, a reply stands between a result and a user's message", async () => {
    const { ask, sent } = await setUp(api);
    await ask({ messages: [user("Hi"), called("a"), result("a"), user("And?")] });
    const afterResult = sent().messages.slice(3);
    expect(afterResult.map(({ role }) => role)).toEqual(api === "chat" ? ["assistant", "user"] : ["user"]);
  });

  it("has any paired history accepted, with the same prefix as it grows", async () => {
    const { ask, sent } = await setUp(api);
    const text = fc.string({ unit: fc.constantFrom("a", " ", "\ud83d", "\ude00", "\n"), maxLength: 4 });
    const call = fc.record({
      id: fc.constantFrom("a", "b", "c.d:0", "e".repeat(99)),
      name: fc.string({ unit: "binary" }),
      arguments: fc.oneof(fc.json(), fc.string()),
    });
    const step = fc
      .tuple(text, fc.uniqueArray(call, { selector: ({ id }) => id }), text)
      .map(([words, calls, output]): ModelMessage[] => [
        { role: "assistant", text: words, calls },
        ...calls.map(({ id }) => result(id, output)),
      ]);
    const history = fc.array(fc.oneof(step, fc.array(text.map(user))), { maxLength: 6 });

    await fc.assert(
      fc.asyncProperty(history, history, async (older, newer) => {
        const messages = [user("Hi"), ...older.flat(), called("last"), result("last")];
        await ask({ messages });
        const prefix = JSON.stringify(sent().body).replace(/\],"max_\w+":1000}$/, "");
        await ask({ messages: [...messages, ...newer.flat()] });
        expect(JSON.stringify(sent().body).slice(0, prefix.length)).toBe(prefix);
      }),
      { seed: 2024, numRuns: 40 },
    );
  });

  it("Server quirk: reasoning fields: survive storage, go back, and stay out of the text", async () => {
    const { ask, askTwice, answer, server } = await setUp(api);
    answer(thoughtfulCall, "Shipped.");
    const { first, second, messages } = await askTwice();
    expect([first.text, second.message.text, server.violations]).toEqual(["", "Shipped.", []]);

    const forgetful = ask({ messages: messages.map((message) => ({ ...message, replay: undefined })) });
    await expect(forgetful).rejects.toThrow(/without its reasoning/);
  });

  it("ignores a replay from another model, from the other API or of an unknown form", async () => {
    const source = await setUp(api);
    source.answer(thoughtfulCall);
    const { messages } = await source.askTwice();
    const { server, sent } = await setUp(api);
    const items = () => JSON.stringify(sent().body.messages ?? sent().body.input);

    await connect({ api, baseUrl: server.url }).ask({ messages });
    expect(items()).toContain("reasoning");
    await connect({ api, baseUrl: server.url, model: "other" }).ask({ messages });
    expect(items()).not.toContain("reasoning");
    await connect({ api: api === "chat" ? "responses" : "chat", baseUrl: server.url }).ask({ messages });
    expect(items()).not.toContain("reasoning");
    await connect({ api, baseUrl: server.url }).ask({
      messages: messages.map((m) => ({ ...m, replay: [1] })),
    });
    expect(items()).not.toContain("reasoning");
  });

  it("sends no reasoning whose call was dropped", async () => {
    const { ask, answer, server } = await setUp(api);
    answer({ ...thoughtfulCall, end: "length" }, "OK");
    const { message } = await ask();
    await ask({ messages: [user("Hi"), { ...message, text: "I ran out of room." }, user("Go on")] });
    expect(server.violations).toEqual([]);
  });
});
