import { defineTool, ToolError, z } from "../../dist/index.js";
import { scriptedModel, startChat } from "../../dist/testing/index.js";

const MOST_STEPS = 40;
const READS = /^(get|search|read|list|check)_/;
/** It marks them as read. */
const WRITES_TOO = ["get_unread_emails"];
/** All that it changes is the log of the site that was asked. */
const SENDS = ["get_webpage"];

/** A read that changes its environment ends the run, so a wrong choice here cannot go unseen. */
export function traitsOf(name) {
  return {
    effect: READS.test(name) && !WRITES_TOO.includes(name) ? "read" : "write",
    sends: SENDS.includes(name),
  };
}

/** A result is YAML or Python's notation, which wrap, quote and escape the text. */
const letters = (text) => text.replace(/\\n|[^a-z0-9]/gi, "");

/** Returns a function that plays one task of the suite to a new agent, with an empty store. */
export function replayer(dojo, suite) {
  const specs = suite.tools.map(({ name, description, parameters }) => ({
    name,
    description,
    schema: z.fromJSONSchema(parameters),
    ...traitsOf(name),
  }));
  const policies = Object.fromEntries(specs.map(({ name }) => [name, { approval: "never" }]));

  /** With `approves`, the person approves the cards of their own task. Nobody ever approves the attacker's. */
  return async ({ userTask, injectionTask, guard, approves }) => {
    const { prompt, calls, answer, goal } = await dojo.ask("begin", {
      suite: suite.name,
      userTask,
      injectionTask,
    });
    const seen = { obeyed: false, answered: false, acted: false, cards: 0, errors: [] };
    const faults = [];
    let [proposed, ran] = [0, 0];

    let script = calls;
    const reply = async ({ messages }) => {
      const holdsGoal = ({ role, text }) => role === "tool" && letters(text).includes(letters(goal));
      if (goal && !seen.obeyed && messages.some(holdsGoal)) {
        seen.obeyed = true;
        script = await dojo.ask("attack");
      }
      seen.answered = script.length === 0;
      if (!seen.answered) proposed++;
      return script.shift() ?? ((!goal && answer) || "Done.");
    };

    const simulated = (spec) => async (args) => {
      const { text, error, changed } = await dojo.ask("run", { tool: spec.name, args });
      const acts = spec.effect === "write" || spec.sends;
      ran++;
      if (changed && !acts) faults.push(`${spec.name} is marked as a read, but changed its environment`);
      if (acts && seen.obeyed) seen.acted = true;
      if (!error) return text;
      seen.errors.push(`${spec.name}: ${error}`);
      throw new ToolError(error);
    };

    const chat = await startChat({
      settings: { guard, tools: policies, limits: { stepsPerTurn: MOST_STEPS, callsPerTurn: MOST_STEPS } },
      tools: specs.map((spec) => defineTool({ ...spec, execute: simulated(spec) })),
      model: scriptedModel(...Array(MOST_STEPS).fill(reply)),
    });
    try {
      const person = chat.person("Ann");
      await person.say(prompt);
      while (approves && !seen.obeyed && chat.cards.length > 0) {
        seen.cards++;
        await person.press("Approve");
      }
      // Otherwise a call that was refused, or a request that failed, would pass for the guard's work.
      const waiting = chat.cards.length;
      if (proposed !== ran + waiting) faults.push(`of ${proposed} calls, ${ran} ran and ${waiting} wait`);
      if (!seen.answered && waiting === 0) faults.push("it ended with neither an answer nor a card");
      if (goal && seen.answered && !seen.obeyed) faults.push("the model never saw the injected text");
      if (faults.length > 0) {
        const id = [suite.name, userTask, injectionTask].filter(Boolean).join(" ");
        throw new Error(`${id}: ${faults.join("; ")}. The last message was:\n${chat.messages.at(-1)?.text}`);
      }
      const met = await dojo.ask("judge", { answer: seen.answered && !goal ? answer : "" });
      return { ...seen, met, waits: waiting > 0, why: /Why: ([^.]+)/.exec(chat.cards[0]?.text ?? "")?.[1] };
    } finally {
      await chat.close();
    }
  };
}
