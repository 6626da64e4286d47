import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { botFolder, errand, jsonLines } from "../cli/command.js";
import { startDiscord } from "../support/discord/index.js";
import { startOpenAI } from "../support/openai/index.js";
import { calls, toolResults, until } from "../support/scene.js";
import { startSlack } from "../support/slack/index.js";
import { startAuthority } from "../tools/mcp/authority.js";
import { listen } from "../tools/mcp/support.js";
import { startProxy } from "./proxy.js";

const toolFile = (url: string) => `import { defineTool, z } from "errand";
  export default defineTool({ name: "own", description: "Reads.", effect: "read", schema: z.object({}),
    execute: async () => (await fetch("${url}")).text() });`;

/** A busy machine may take longer to start a process than `until` waits. */
async function printed({ child, output, ended }: ReturnType<typeof errand>, wanted: RegExp) {
  const early = ended.then(() => true);
  while (!wanted.test(output.stdout)) {
    if ((await Promise.race([once(child.stdout, "data"), early])) === true)
      expect.fail(JSON.stringify(output));
  }
  return wanted.exec(output.stdout)?.[0];
}

test("the command reaches everything over TLS, through the https:// proxy of its .env", async () => {
  const proxy = await startProxy({ tls: true });
  const slack = await startSlack({ publish: proxy.publish("slack") });
  const discord = await startDiscord({ publish: proxy.publish("discord") });
  const ai = await startOpenAI();
  onTestFinished(async () => void (await Promise.all([slack.close(), discord.close(), ai.close()])));
  let authorityOrigin = "";
  const authority = await startAuthority({
    publish(own) {
      authorityOrigin = own;
      return proxy.publish("crm")(own);
    },
  });
  const { origin } = await listen(({ url, headers }, response) => {
    response.end(`${headers.host}${url} ${headers["proxy-authorization"] ?? "alone"}`);
  });
  const site = proxy.publish("site")(origin);
  const variables = {
    ...slack.env,
    ...discord.env,
    ...ai.env,
    OPENAI_BASE_URL: proxy.publish("model")(ai.env.OPENAI_BASE_URL),
    OPENAI_EMBEDDING_MODEL: "text-embedding-3-small",
    HTTPS_PROXY: proxy.url,
  };
  const dotEnv = Object.entries(variables)
    .map(([name, value]) => `${name}=${value}\n`)
    .join("");
  const folder = botFolder({
    ".env": dotEnv,
    "evals/own.yaml": "- {name: own, steps: [{say: go, expect: {says: alone}}]}",
    "tools/own.ts": toolFile(`${site}/own`),
    "mcp.json": JSON.stringify({ mcpServers: { crm: { url: authority.url } } }),
    "errand.yaml": JSON.stringify({
      tools: {
        crm__act: { effect: "read" },
        stock: { description: "Stock.", http: { url: `${site}/stock` } },
      },
    }),
  });
  const env = { NODE_EXTRA_CA_CERTS: proxy.certificate };
  const reached = () =>
    [...new Set(proxy.seen.splice(0))].map((line) => /^CONNECT (\w+)/.exec(line)?.[1]).sort();

  const init = ["init", botFolder({ ".env": dotEnv }), "--yes", "--slack", "--discord", "--openai"];
  await errand(botFolder(), init, { env }).ended;
  expect(reached()).toEqual(["discord", "model", "slack"]);

  const login = errand(folder, ["mcp", "login", "crm"], { env });
  await fetch(authorityOrigin + (await printed(login, /\/authorize\S+/)));
  expect(await login.ended).toMatchObject({ status: 0 });

  const doctor = await errand(folder, ["doctor", "--json", "--context-probe", "skip"], { env }).ended;
  const findings = jsonLines(doctor.stdout);
  expect(findings.filter(({ check }) => check === "proxy").map(({ message }) => message)).toEqual([
    `The proxy for HTTPS, ${proxy.host}, takes connections.`,
    "Reached directly: loopback, Redis, http:// addresses.",
  ]);
  // The model's stand-in has not been taught to pass its test.
  expect(findings.filter(({ status, check }) => status === "failure" && check !== "model")).toEqual([]);
  expect(doctor.stdout).toMatch(/"status":"ok".*text-embedding-3-small/);
  expect(reached()).toEqual(["crm", "discord", "model", "slack"]);

  authority.expire();
  ai.respond = (asked) =>
    toolResults(asked).join("\n") || calls(["own", {}], ["stock", {}], ["crm__act", {}]);
  expect(await errand(folder, ["eval"], { env }).ended).toMatchObject({ status: 0 });
  const bot = errand(folder, ["start"], { env });
  await printed(bot, /^(?=.*"ready")(?=.*MCP server ready)/s);
  for (const chat of [slack, discord]) {
    const spot = await chat.dm(chat.addPerson("Alice"), "go");
    await until(() =>
      expect(chat.messages(spot).at(-1)?.text).toMatch(
        /site.errand.test\/own.* alone.*site.errand.test\/stock.* alone.*done/s,
      ),
    );
  }
  bot.child.kill();
  expect(await bot.ended).toMatchObject({ status: 0, stderr: "" });
  expect(authority.refreshes).toBe(1);
  expect([...proxy.refused, ...slack.violations, ...discord.violations]).toEqual([]);
});
