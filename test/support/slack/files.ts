import type { IncomingMessage, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { type Block, checkBlocks } from "./blocks.js";
import type { Context, Method } from "./method.js";
import { demand, Refusal } from "./refusal.js";
import { BOT_TOKEN, BOT_USER, type StoredFile, type Team } from "./team.js";

function fileOf(id: string | undefined, team: Team) {
  const file = team.files.get(id ?? "");
  if (!file) throw new Refusal("file_not_found");
  return file;
}

/** An app may well lack these scopes, so to ask without them is no fault of the request. */
function needScope(scope: string, { scopes }: Context) {
  if (!scopes.has(scope)) throw new Refusal("missing_scope", undefined, scope);
}

export function fileOnWire({ id, name, mimeType, bytes, extra }: StoredFile, origin: string) {
  const url_private = `${origin}/files-pri/${id}`;
  return { id, name, title: name, mimetype: mimeType, size: bytes.length, url_private, ...extra };
}

export const FILE_METHODS: Record<string, Method> = {
  "files.info": {
    perMinute: 100,
    run(args, context) {
      needScope("files:read", context);
      const file = fileOf(args.file, context.team);
      const shares = file.share && { public: { [file.share.channel]: [{ ts: file.share.ts }] } };
      return { file: { ...fileOnWire(file, context.origin()), shares } };
    },
  },
  "files.getUploadURLExternal": {
    perMinute: 100,
    run({ filename: name, length }, context) {
      needScope("files:write", context);
      demand(name && Number(length) > 0, "invalid_arguments", "a file needs a name and a length");
      if (Number(length) > context.team.maxFileBytes) throw new Refusal("file_upload_size_restricted");
      const id = context.team.newId("F");
      context.team.files.set(id, { id, name, mimeType: "text/plain", bytes: new Uint8Array() });
      return { file_id: id, upload_url: `${context.origin()}/upload/${id}` };
    },
  },
  "files.completeUploadExternal": {
    scope: "files:write",
    perMinute: 100,
    action: "post",
    run(args, { team, echo, origin }) {
      const { id: channel } = team.channel(args.channel_id);
      const file = fileOf(JSON.parse(args.files ?? "[]")[0]?.id, team);
      demand(file.bytes.length > 0 && !file.share, "invalid_arguments", "no bytes yet, or completed twice");
      const blocks: Block[] | undefined =
        args.blocks && !args.initial_comment ? JSON.parse(args.blocks) : undefined;
      if (blocks) checkBlocks(blocks, 50);
      const extra = { subtype: "file_share", files: [fileOnWire(file, origin())] };
      const body = { text: args.initial_comment ?? "", blocks, files: [file], extra };
      // The message has no `bot_id` and no metadata, and the reply does not name it.
      file.share = team.add({ channel, thread_ts: args.thread_ts, user: BOT_USER, ...body });
      team.changed(file.share);
      echo(file.share);
      return { files: [{ id: file.id, title: file.name }] };
    },
  },
  "files.delete": {
    scope: "files:write",
    perMinute: 50,
    run(args, { team }) {
      team.files.delete(fileOf(args.file, team).id);
      return {};
    },
  },
};

/** Slack's file host: takes the bytes of uploads, and serves downloads. */
export async function serveFile(
  request: IncomingMessage,
  response: ServerResponse,
  { team, scopes }: Context,
) {
  const [, route, id = ""] = (request.url ?? "").split("/");
  const file = team.files.get(id);
  if (!file) return void response.writeHead(404).end();
  if (route === "upload") {
    const type = request.headers["content-type"] ?? "";
    const body = new Response(await buffer(request), { headers: { "content-type": type } });
    const content = type.startsWith("multipart/") ? ((await body.formData()).get("body") as Blob) : body;
    file.bytes = new Uint8Array(await content.arrayBuffer());
    return void response.end(`OK - ${file.bytes.length}`);
  }
  if (request.headers.authorization !== `Bearer ${BOT_TOKEN}` || !scopes.has("files:read")) {
    return void response
      .writeHead(200, { "content-type": "text/html; charset=utf-8" })
      .end("<title>Sign in</title>");
  }
  if (file.serve) return file.serve(response);
  response.writeHead(200, { "content-type": file.mimeType }).end(file.bytes);
}
