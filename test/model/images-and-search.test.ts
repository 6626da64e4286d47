import { describe, expect, it } from "vitest";
import type { ModelMessage } from "../../src/ports/model.js";
import { APIS, setUp, user } from "./harness.js";

const picture = (text: string, base64: string): ModelMessage => ({
  role: "user",
  text,
  images: [{ mimeType: "image/png", base64 }],
});

describe("images", () => {
  it.each(APIS)("reach the model on %s, also from messages that are joined", async (api) => {
    const { ask, sent } = await setUp(api);
    await ask({ messages: [picture("One", "AAAA"), picture("Two", "BBBB"), user("Compare")] });
    const images = ["data:image/png;base64,AAAA", "data:image/png;base64,BBBB"];
    expect(sent().messages).toEqual([{ role: "user", text: "One\n\nTwo\n\nCompare", images }]);

    await ask({ messages: [{ role: "user", text: "None", images: [] }] });
    expect(sent().body.messages ?? sent().body.input).toContainEqual(
      expect.objectContaining({ content: "None" }),
    );
  });

  it.each([
    [400, "Invalid content type. image_url is only supported by certain models."],
    [400, "Image inputs are not supported for this model."],
    [500, "this model is missing data required for image input"],
    [500, "image input is not supported - hint: you may need to provide the mmproj"],
    [400, "qwen is not a multimodal model"],
    [400, "At most 0 image(s) may be provided in one request."],
    [400, "Model does not support images. Please use a model that does."],
    [404, "No endpoints found that support image input"],
    [400, "messages[1]: unknown variant `image_url`, expected `text`"],
    [400, "Image input modality is not enabled for models/gemma"],
    [400, "messages[1].content must be a string"],
  ])("are known to be unsupported from %d: %s", async (status, message) => {
    const { ask, answer } = await setUp("chat");
    answer({ status, error: { message } });
    await expect(ask({ messages: [picture("See", "AAAA")] })).rejects.toMatchObject({
      code: "images_unsupported",
    });
    await expect(ask()).rejects.not.toMatchObject({ code: "images_unsupported" });
  });

  it("are not given up because one is damaged", async () => {
    const { ask } = await setUp("chat");
    await expect(ask({ messages: [picture("See", "")] })).rejects.toMatchObject({ code: "bad_request" });
  });
});

describe("web search", () => {
  it.each([
    ["responses", true, [{ type: "web_search" }]],
    ["responses", false, undefined],
    ["chat", true, undefined],
  ] as const)("on %s, when %s, offers %j", async (api, webSearch, tools) => {
    const { ask, sent } = await setUp(api);
    await ask({ tools: [], webSearch });
    expect(sent().body.tools).toEqual(tools);
  });

  it("keeps cited URLs in the text, and replays each search after its reasoning", async () => {
    const { ask, answer, sent, deltas } = await setUp("responses");
    const text = "It rains ([a](https://a.test/1)).";
    const annotations = ["https://a.test/1", "https://b.test/2", "javascript:x"].map((url) => ({
      type: "url_citation",
      url,
    }));
    const before = [
      { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "one" },
      {
        type: "web_search_call",
        id: "ws_1",
        status: "completed",
        action: { type: "search", query: "weather" },
      },
      { type: "reasoning", id: "rs_2", summary: [], encrypted_content: "two" },
    ];
    const output = [
      ...before,
      { type: "message", id: "msg_1", content: [{ type: "output_text", text, annotations }] },
    ];
    answer(
      {
        chunks: [
          { type: "response.output_text.delta", delta: text },
          ...output.map((item, output_index) => ({ type: "response.output_item.done", output_index, item })),
          { type: "response.completed", response: { output } },
        ],
      },
      "OK",
    );

    const { message } = await ask({ webSearch: true });
    expect(message).toMatchObject({ text: `${text}\n\nSources:\n- <https://b.test/2>`, calls: [] });
    expect(deltas.join("")).toBe(message.text);

    await ask({ webSearch: true, messages: [user("Hi"), JSON.parse(JSON.stringify(message)), user("And?")] });
    expect(sent().body.input?.slice(1, -1)).toEqual([...before, expect.objectContaining({ id: "msg_1" })]);
  });

  it("is dropped for a server that refuses it, and the other tools stay", async () => {
    const { ask, answer, sent, server } = await setUp("responses");
    answer({ status: 400, error: { message: "Tool 'web_search' is not supported with this model." } }, "OK");
    await ask({ webSearch: true });
    await ask({ webSearch: true });
    expect(server.requests.map(({ body }) => body.tools?.length)).toEqual([2, 1, 1]);
    expect(sent().tools).toEqual(["lookup"]);
  });
});
