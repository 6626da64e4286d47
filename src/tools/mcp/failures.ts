import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import {
  InsufficientScopeError,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SseError,
} from "@modelcontextprotocol/client";
import type { McpServerConfig } from "../../config/mcp.js";
import { messageOf } from "../../ports/errors.js";
import { Suspended } from "../../ports/suspension.js";
import { ProxyError } from "../../util/proxy/index.js";
import { blankSecrets } from "../../util/secrets.js";
import { clip, oneLine } from "../../util/text.js";
import { ToolError } from "../define-tool.js";
import { joinScopes } from "./scopes.js";
import { hasOwnToken, LacksScope, SignInUnavailable } from "./sign-in.js";

const HEADER_MISMATCH = -32020;
/** Answers that turn a request away. After any other, such as an internal error, it may have run. */
const REFUSING_CODES = [
  ProtocolErrorCode.ParseError,
  ProtocolErrorCode.InvalidRequest,
  ProtocolErrorCode.MethodNotFound,
  ProtocolErrorCode.InvalidParams,
  ProtocolErrorCode.ResourceNotFound,
  ProtocolErrorCode.MissingRequiredClientCapability,
  ProtocolErrorCode.UnsupportedProtocolVersion,
  ProtocolErrorCode.UrlElicitationRequired,
  HEADER_MISMATCH,
];
const REFUSING_STATUSES = [400, 401, 403, 404, 405, 406, 410, 413, 415, 422, 429];
const NO_CONNECTION = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT/;
/** Anything shorter is a setting, such as "true". */
const SHORTEST_SECRET = 8;

export interface Problem {
  /** The cause and the fix. */
  summary: string;
  /** The server's own words. */
  said?: string;
  needsSignIn?: boolean;
}

export const textOf = ({ summary, said }: Problem): string =>
  said ? `${summary} It said: ${said}` : summary;

/** The server has answered the call, so nothing is wrong with the session. */
export const isAnswer = (error: unknown): boolean =>
  error instanceof ToolError ||
  error instanceof Suspended ||
  (error instanceof ProtocolError && nothingWasDone(error));

/** What a failed call throws: a `ToolError` only if it is certain that nothing was done. */
export function explainCall(error: unknown, server: McpServerConfig, signal: AbortSignal): unknown {
  if (error instanceof Suspended) return error;
  const said = withoutSecrets(messageOf(error), server);
  if (signal.aborted && !(error instanceof ToolError)) return error;
  if (isAnswer(error)) return new ToolError(said);
  const { name } = server;
  if (error instanceof SdkError && error.code === SdkErrorCode.InvalidResult) {
    // The SDK's own account runs to hundreds of lines.
    return new Error(`The MCP server ${name} gave no result: its answer is not valid MCP.`, { cause: error });
  }
  return nothingWasDone(error)
    ? new ToolError(`Not run by the MCP server ${name}. ${diagnose(error, server).summary}`)
    : new Error(`The MCP server ${name} gave no result: ${said}`);
}

/** Set if the server has turned a token away for its scopes. It need not say which it wants. */
export function lackOfScope(error: unknown): { scope?: string; isWithheld: boolean } | undefined {
  const refusal = causesOf(error).find(
    (cause) => cause instanceof InsufficientScopeError || cause instanceof LacksScope,
  );
  return (
    refusal && {
      scope: joinScopes(refusal.requiredScope),
      isWithheld: refusal instanceof LacksScope && refusal.wasAskedFor,
    }
  );
}

/** True only if it is certain that the request did not run. */
export function nothingWasDone(error: unknown): boolean {
  if (error instanceof ProtocolError) return REFUSING_CODES.includes(error.code);
  return (
    REFUSING_STATUSES.includes(statusOf(error) ?? 0) ||
    NO_CONNECTION.test(systemCodeOf(error) ?? "") ||
    error instanceof SignInUnavailable ||
    error instanceof ProxyError ||
    lackOfScope(error) !== undefined ||
    (error instanceof SdkError && error.code === SdkErrorCode.NotConnected)
  );
}

/** The specification asks for 404, but many servers answer an unknown session with 400. */
export function isSessionRefused(error: unknown): boolean {
  const status = statusOf(error);
  return status === 404 || (status === 400 && /session|not initiali[sz]ed/i.test(messageOf(error)));
}

export function diagnose(error: unknown, server: McpServerConfig, stderr = ""): Problem {
  if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout) {
    return { summary: "It did not answer in time. Check that it is an MCP server, and waits for no input." };
  }
  const problem =
    server.transport === "stdio" ? diagnoseLocal(error, server, stderr) : diagnoseRemote(error, server);
  const said = problem.said && clip(oneLine(withoutSecrets(problem.said, server)), 300);
  return { ...problem, said };
}

function diagnoseLocal(error: unknown, { cwd }: { cwd?: string }, stderr: string): Problem {
  const code = systemCodeOf(error);
  if (code && cwd && !existsSync(cwd)) {
    return { summary: 'Its "cwd" does not exist. Correct it in mcp.json.' };
  }
  if (code === "ENOENT") {
    return {
      summary:
        'Its command was not found. Install it, or give its full path as "command" in mcp.json, with any arguments in "args".',
    };
  }
  if (code === "EACCES") return { summary: "Its command may not be run. Make the file executable." };
  if (
    error instanceof ProtocolError ||
    (error instanceof SdkError && error.code === SdkErrorCode.InvalidResult)
  ) {
    return {
      summary: "It gave no usable answer. Check its version and its settings in mcp.json.",
      said: error.message,
    };
  }
  const lines = stderr.split("\n").filter((line) => line.trim());
  return {
    summary: 'Its process ended. Check its "args" and "env" in mcp.json; LOG_LEVEL=debug shows its output.',
    said:
      lines.findLast((line) => /Error:/.test(line)) ??
      lines.find((line) => /error/i.test(line)) ??
      lines.at(-1),
  };
}

function diagnoseRemote(error: unknown, server: McpServerConfig): Problem {
  const unavailable = causesOf(error).find(
    (cause) => cause instanceof SignInUnavailable || cause instanceof ProxyError,
  );
  if (unavailable) return { summary: unavailable.message };
  const lack = lackOfScope(error);
  const status = lack ? 403 : statusOf(error);
  if ((status === 401 || status === 403) && hasOwnToken(server)) {
    return {
      summary: `It refused the Authorization header (HTTP ${status}). Check the token and its rights.`,
    };
  }
  if (status === 401 || status === 403) {
    const name = /^[\w.-]+$/.test(server.name) ? server.name : JSON.stringify(server.name);
    if (lack?.scope) {
      const login = `\`errand mcp login ${name}\``;
      const fix = lack.isWithheld
        ? `which was asked for and not given. An operator must run ${login} with an account that may have it`
        : `so an operator must run ${login}, which will ask for it`;
      return { summary: `Its sign-in lacks the scope ${clip(lack.scope, 200)}, ${fix}.`, needsSignIn: true };
    }
    const cause = status === 401 ? "It needs a sign-in" : "It denied access (HTTP 403)";
    return {
      summary: `${cause}. Run \`errand mcp login ${name}\`, or check its "headers".`,
      needsSignIn: true,
    };
  }
  if (status && (status >= 500 || status === 429)) {
    return { summary: `It is failing or busy (HTTP ${status}). Errand keeps trying.` };
  }
  const fix = 'Check its "url" and "type" in mcp.json';
  if (status) return { summary: `It answered HTTP ${status}. ${fix}.` };
  const code = systemCodeOf(error);
  if (code?.includes("CERT")) {
    return { summary: `Its certificate is not trusted (${code}). Renew it, or set NODE_EXTRA_CA_CERTS.` };
  }
  if (code) return { summary: `It cannot be reached (${code}). ${fix}, and that it is running.` };
  return { summary: `It gave no usable answer. ${fix}, and that it is running.`, said: messageOf(error) };
}

/** A server that fails often repeats what it was given. */
export function withoutSecrets(text: string, server: McpServerConfig): string {
  const given =
    server.transport === "stdio"
      ? [...Object.values(server.env), ...server.args.map((arg) => arg.replace(/^-[\w-]+=?/, ""))]
      : [
          server.url,
          server.oauth.clientSecret ?? "",
          ...new URL(server.url).searchParams.values(),
          ...Object.values(server.headers),
        ];
  const secrets = given.filter((value) => value.length >= SHORTEST_SECRET && !isPath(value));
  return blankSecrets(text, secrets, "[hidden]");
}

/** An error that hides its path cannot be acted on. A Base64 key may start with "/", but has no dot. */
const isPath = (value: string): boolean =>
  isAbsolute(value) && (/\.\w{1,4}$/.test(value) || existsSync(value));

export function statusOf(error: unknown): number | undefined {
  if (error instanceof SdkHttpError) return error.status;
  return error instanceof SseError ? error.code : undefined;
}

function systemCodeOf(error: unknown): string | undefined {
  const codes = causesOf(error).map((cause) =>
    cause instanceof SdkError ? undefined : Reflect.get(cause, "code"),
  );
  return codes.findLast((code) => typeof code === "string");
}

function causesOf(error: unknown): Error[] {
  return error instanceof Error ? [error, ...causesOf(error.cause)] : [];
}
