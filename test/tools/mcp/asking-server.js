// A server whose tools ask. Under the older protocol, the SDK turns each `inputRequired` into `elicitation/create`.
import { inputRequired, Server, UrlElicitationRequiredError } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const said = (text) => ({ content: [{ type: "text", text }] });
export const STATE = 'opaque "state" \u00e9\n';
export const PAGE = "https://pay.example/confirm?order=7&next=a_b*c";

export const form = (message, properties = {}, required = []) => ({
  method: "elicitation/create",
  params: { mode: "form", message, requestedSchema: { type: "object", properties, required } },
});
export const page = (url) => inputRequired.elicitUrl({ message: "Confirm the payment.", url });

const SEATS = form(
  "How many are coming?",
  {
    seats: { type: "integer", title: "Seats", description: "Children count too", minimum: 1, maximum: 8 },
    note: { type: "string", title: "Note" },
  },
  ["seats"],
);

/** `seen` gets each call and each booking, and may hold a `gate` for `slow` to wait at. */
export function askingServer(seen = { calls: [], booked: [] }) {
  const book = (_args, { inputResponses: { table } = {}, requestState }) => {
    if (!table) return inputRequired({ inputRequests: { table: SEATS }, requestState: STATE });
    if (requestState() !== STATE) throw new Error("The state was changed.");
    if (table.action !== "accept") return said(`No booking: ${table.action}.`);
    seen.booked.push(table.content);
    return said(`Booked ${table.content.seats} seats.`);
  };
  const tools = {
    book,
    quote: book,
    ask: ({ requests, insist }, { inputResponses }) =>
      inputResponses && !insist
        ? said(JSON.stringify(inputResponses))
        : inputRequired({ inputRequests: requests }),
    busy({ times }, { requestState }) {
      const tries = Number(requestState() ?? 0);
      return tries < times ? inputRequired({ requestState: String(tries + 1) }) : said(`Ready at ${tries}.`);
    },
    pay() {
      if (seen.isPaid) return said("Paid.");
      throw new UrlElicitationRequiredError([{ ...page(PAGE).params, elicitationId: "1" }]);
    },
    async slow({ steps = [], times = 1 }, { _meta: { progressToken }, notify }) {
      for (let time = 0; time < times; time++) {
        for (const step of steps)
          await notify({ method: "notifications/progress", params: { progressToken, ...step } });
      }
      await seen.gate;
      return said("Finished.");
    },
    hang: () => new Promise(() => {}),
  };
  const server = new Server({ name: "asking", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({
    tools: Object.keys(tools).map((name) => ({
      name,
      inputSchema: { type: "object" },
      annotations: { readOnlyHint: name !== "book" },
    })),
  }));
  server.setRequestHandler("tools/call", ({ params }, { mcpReq }) => {
    seen.calls.push(mcpReq.id);
    return tools[params.name](params.arguments, mcpReq);
  });
  return server;
}

if (process.argv.includes("--stdio")) serveStdio(() => askingServer());
