import { describe, expect, it } from "vitest";
import type { JsonObject } from "../../../src/ports/json.js";
import { type Answer, type Need, Suspended } from "../../../src/ports/suspension.js";
import { readQuestion } from "../../../src/tools/mcp/elicitation/question.js";
import type { SourceContext } from "../../../src/tools/source.js";
import { until } from "../../support/scene.js";
import { ASKING_PROCESS, GENERATIONS, type Generation, serveAsking } from "./asking.js";
import { form, PAGE, page } from "./asking-server.js";
import { connected } from "./support.js";

async function reach(config: object) {
  const mcp = await connected({ inn: config });
  const run = async (tool: string, args: object = {}, context: Partial<SourceContext> = {}) =>
    mcp
      .tool(`inn__${tool}`)
      .execute(args as JsonObject, { signal: new AbortController().signal, ...context } as SourceContext);
  return run;
}

async function open(generation: Generation) {
  const server = await serveAsking(generation);
  return { server, run: await reach(server.config) };
}

async function needOf(running: Promise<unknown>): Promise<Need> {
  const error = await running.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(Suspended);
  return JSON.parse(JSON.stringify((error as Suspended).need));
}

const answering = ({ state }: Need, action: Answer["action"], values?: Answer["values"]) => ({
  answer: { action, values, state },
});
const notRun = (message: string) => ({ name: "ToolError", message: expect.stringContaining(message) });

/** Someone who is asked while their call is open. */
function person() {
  const asked: { need: Need; reply(answer: Answer): void }[] = [];
  const ask = (need: Need) => new Promise<Answer>((reply) => asked.push({ need, reply }));
  return { asked, ask, question: (index = 0) => until(() => asked[index] ?? expect.fail("Not asked")) };
}

describe("forms", () => {
  function question(properties: object, required: string[] = []) {
    const read = readQuestion("inn", form("Tell me", properties, required).params);
    if ("declined" in read) throw new Error(read.declined);
    return { ...read, need: read.need as Need & { kind: "form" } };
  }
  const choices = (count: number) => Array.from({ length: count }, (_, index) => `c${index}`);
  const fish = {
    anyOf: [
      { const: "f1", title: "Tuna, raw" },
      { const: "f2", title: "Trout" },
    ],
  };

  it.each([
    [{ type: "string", minLength: 2, maxLength: 3 }, "😀😀😀", "😀😀😀", "abcd", "2 to 3 characters"],
    [{ type: "string" }, "007", "007", " ", "needs a value"],
    [{ type: "string", format: "email" }, " a@b.example ", "a@b.example", "a.b", "an email address"],
    [{ type: "string", format: "uri" }, "urn:a:b", "urn:a:b", "b.example", "a full address"],
    [{ type: "string", format: "date" }, "2028-02-29", "2028-02-29", "2027-02-29", "a date"],
    [
      { type: "string", format: "date-time" },
      "2027-01-01T09:00:00+01:00",
      "2027-01-01T09:00:00+01:00",
      "2027-01-01",
      "a time",
    ],
    [{ type: "number", minimum: 0 }, "0", 0, "-0.5", "a number, at least 0"],
    [{ type: "number" }, "1.5e3", 1500, "0x10", "a number"],
    [{ type: "integer" }, "-4", -4, "9007199254740993", "a whole number"],
    [{ type: "boolean" }, "No", false, "maybe", "one of: Yes, No"],
    [{ type: "boolean" }, "true", true, "1", "one of"],
    [
      { type: "string", enum: ["a", "b"], enumNames: ["Same", "Same"] },
      "Same (2)",
      "b",
      "c",
      "Same, Same (2)",
    ],
    [
      {
        type: "string",
        oneOf: [
          { const: "a", title: "b" },
          { const: "b", title: "a" },
        ],
      },
      "a",
      "b",
      "c",
      "one of",
    ],
    [{ type: "array", items: fish }, "trout, Tuna raw, f2", ["f2", "f1"], "Cod", "Tuna raw, Trout"],
    [
      { type: "array", items: { enum: ["a.io", "b"] }, maxItems: 1 },
      "a[.]io",
      ["a.io"],
      "a.io, b",
      "at most 1",
    ],
    [{ type: "array", items: fish }, "", [], "Trout, Cod", "any of these"],
  ])("converts and checks %j", (property, good, value, bad, rule) => {
    const { take } = question({ it: property }, ["it"]);
    expect(take({ action: "accept", values: { it: good } })).toEqual({
      reply: { action: "accept", content: { it: value } },
    });
    expect(take({ action: "accept", values: { it: bad } })).toMatchObject({
      again: { problem: expect.stringContaining(rule) },
    });
  });

  it("keeps within the port's limits, and answers under the server's own names", () => {
    const [key, long] = [`odd key=${"k".repeat(200)}`, "x".repeat(100)];
    const { need, take } = question({
      [key]: {
        type: "string",
        title: long,
        description: "y".repeat(9000),
        enum: [`${long}1`, `${long}2`],
        default: `${long}2`,
      },
      [`${key}2`]: { type: "boolean", title: long, description: "Short but vital", default: false },
      left: { type: "number", default: 3 },
    });
    expect(need.message).toContain("Short but vital");
    expect(need.message.length).toBeLessThanOrEqual(2000);
    expect(new Set(need.fields.flatMap(({ name, label }) => name + label)).size).toBe(3);
    for (const { name, label, options = [] } of need.fields) {
      expect(name).toMatch(/^[\w.-]{1,40}$/);
      expect(label.length).toBeLessThanOrEqual(45);
      for (const option of options) expect(option.length).toBeLessThanOrEqual(75);
    }
    expect(take({ action: "accept", values: { left: "" } })).toEqual({
      reply: { action: "accept", content: { [key]: `${long}2`, [`${key}2`]: false } },
    });
  });

  it("asks again with what was typed, apart from a choice that is none, and names an unknown key", () => {
    const { take } = question({ a: { type: "integer" }, b: { type: "boolean" }, c: { type: "boolean" } });
    expect(take({ action: "accept", values: { a: "many", b: "yes", c: "hm", d: "1" } })).toMatchObject({
      again: {
        fields: [{ value: "many" }, { value: "Yes" }, { value: "" }],
        problem: "a must be a whole number. c must be one of: Yes, No. The only keys are a, b, c.",
      },
    });
  });

  it.each([
    [form("", Object.fromEntries(choices(21).map((key) => [key, { type: "string" }]))), "21 fields"],
    [form("", { a: { type: "string", enum: choices(26) } }), '"a" has 26 choices'],
    [form("", { a: { type: "object" } }), '"a" is not text'],
    [form("", { a: { type: "array" } }), "nothing to choose from"],
    [form("", { a: { type: "string", minLength: 3001 } }), "3000 characters"],
    [page("javascript:alert(1)"), "not an http or https"],
    [page("https://bank.example@evil.example/"), "user name"],
    [page(`https://a.example/${"x".repeat(1500)}`), "over 1500"],
    [{ params: null }, "not valid MCP"],
  ])("declines what cannot be asked: %#", ({ params }, reason) => {
    expect(readQuestion("inn", params)).toEqual({ declined: expect.stringContaining(reason) });
  });
});

describe("the 2026 protocol", () => {
  it("asks one request after another, and then calls once more, from any process", async () => {
    const { server, run } = await open("2026");
    const args = {
      requests: { a: form("Age?", { age: { type: "integer" } }), b: page(PAGE), c: form("Sure?") },
    };
    const first = await needOf(run("ask", args));
    const again = await needOf(run("ask", args, answering(first, "accept", { age: "old" })));
    const second = await needOf(run("ask", args, answering(again, "accept", { age: "40" })));
    expect(second).toMatchObject({ kind: "url", server: "inn", url: PAGE });
    const third = await needOf(run("ask", args, answering(second, "accept")));
    expect(server.calls).toHaveLength(1);
    const elsewhere = await reach(server.config);
    expect(JSON.parse(String(await elsewhere("ask", args, answering(third, "decline"))))).toEqual({
      a: { action: "accept", content: { age: 40 } },
      b: { action: "accept" },
      c: { action: "decline" },
    });
  });

  it("gives the server no answer that was for other arguments, or for a sign-in", async () => {
    const { server, run } = await open("2026");
    const need = await needOf(run("book", { day: 1 }));
    await needOf(run("book", { day: 2 }, answering(need, "accept", { seats: "2" })));
    await needOf(run("book", { day: 1 }, { answer: { action: "accept", state: "signed in" } }));
    expect(server.booked).toEqual([]);
  });

  it("retries a result that has only state, under new ids, but not for ever", async () => {
    const { server, run } = await open("2026");
    expect(await run("busy", { times: 2 })).toBe("Ready at 2.");
    expect(new Set(server.calls).size).toBe(3);
    await expect(run("busy", { times: 99 })).rejects.toMatchObject({
      name: "Error",
      message: expect.stringContaining("after 10 retries"),
    });
    expect(server.calls).toHaveLength(14);
  });

  it("fails, with nothing done, for sampling, for roots, and for a form that is needed but too large", async () => {
    const { run } = await open("2026");
    const sampling = { method: "sampling/createMessage", params: { messages: [], maxTokens: 1 } };
    await expect(run("ask", { requests: { a: form("Hi"), sampling } })).rejects.toMatchObject(
      notRun("sampling"),
    );
    await expect(run("ask", { requests: { a: { method: "roots/list" } } })).rejects.toMatchObject(
      notRun("roots"),
    );
    await expect(run("ask", { requests: { a: page("file:///etc") }, insist: true })).rejects.toMatchObject(
      notRun("not an http"),
    );
    await expect(run("ask", { requests: { a: form("x".repeat(300_000)) } })).rejects.toMatchObject(
      notRun("256 KB"),
    );
  });
});

describe.each(GENERATIONS)("a server of %s", (generation) => {
  it("is declined a question that cannot be asked, and the model is told why", async () => {
    const { run } = await open(generation);
    expect(await run("ask", { requests: { a: page("ftp://a.example/") } })).toMatch(
      /asked nobody: its link.*"decline"/s,
    );
  });

  it("reports progress, even in a flood", async () => {
    const { run } = await open(generation);
    const words: string[] = [];
    const steps = [{ progress: 1 }, { progress: 2.004, total: 8 }, { progress: 3, message: "Packing" }];
    expect(await run("slow", { steps, times: 500 }, { progress: (text) => words.push(text) })).toBe(
      "Finished.",
    );
    expect(words.slice(0, 3)).toEqual(["1 so far", "2 of 8", "Packing"]);
  });
});

describe("the older protocol", () => {
  const seats = (count: number): Answer => ({ action: "accept", values: { seats: String(count) } });

  it("over HTTP, gives each of two open calls its own question", async () => {
    const { run } = await open("2025");
    const [alice, bob] = [person(), person()];
    const asking = (name: string) => ({ requests: { a: form(`For ${name}`) } });
    const results = [run("ask", asking("Alice"), alice), run("ask", asking("Bob"), bob)];
    expect((await alice.question()).need).toMatchObject({ message: "For Alice" });
    expect((await bob.question()).need).toMatchObject({ message: "For Bob" });
    (await bob.question()).reply({ action: "decline" });
    (await alice.question()).reply({ action: "accept" });
    expect(await Promise.all(results)).toEqual([
      expect.stringContaining("accept"),
      expect.stringContaining("decline"),
    ]);
  });

  it("puts one call's questions one at a time", async () => {
    const { run } = await open("2025");
    const alice = person();
    const result = run("ask", { requests: { a: form("One"), b: form("Two") } }, alice);
    const first = await alice.question();
    await run("slow");
    expect(alice.asked).toHaveLength(1);
    first.reply({ action: "accept" });
    (await alice.question(1)).reply({ action: "decline" });
    expect(await result).toMatch(/accept.*decline/);
  });

  it("over stdio, cancels a question that could be another call's, even one that was given up", async () => {
    const run = await reach(ASKING_PROCESS);
    const [alice, bob] = [person(), person()];
    const hers = run("book", {}, alice);
    const question = await alice.question();
    expect(await run("book", {}, bob)).toMatch(/could not tell which call.*No booking: cancel/s);
    question.reply(seats(2));
    expect(await hers).toContain("Booked 2 seats.");

    // A call that is stopped while it asks ends by itself, and leaves no doubt.
    const stop = new AbortController();
    const stopped = run("quote", {}, { ...alice, signal: stop.signal });
    const last = await alice.question(1);
    stop.abort();
    last.reply({ action: "cancel" });
    await stopped;
    const his = run("book", {}, bob);
    (await bob.question()).reply(seats(3));
    expect(await his).toBe("Booked 3 seats.");

    const giveUp = new AbortController();
    const hanging = run("hang", {}, { signal: giveUp.signal });
    await run("slow");
    giveUp.abort();
    await expect(hanging).rejects.toThrow();
    expect(await run("book", {}, bob)).toContain("No booking: cancel");
    expect([alice.asked.length, bob.asked.length]).toEqual([2, 1]);
  });

  it("shows the page of a refusal, and then calls again unless it is declined", async () => {
    const { server, run } = await open("2025");
    const need = await needOf(run("pay"));
    expect(need).toMatchObject({ kind: "url", url: PAGE });
    await expect(run("pay", {}, answering(need, "decline"))).rejects.toMatchObject(notRun("declined"));
    expect(server.calls).toHaveLength(1);
    server.isPaid = true;
    expect(await run("pay", {}, answering(need, "accept"))).toBe("Paid.");
  });
});
