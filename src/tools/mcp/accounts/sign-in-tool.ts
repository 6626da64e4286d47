import type { SchemaTool, SourceContext } from "../../source.js";
import { toolName } from "../names.js";

/** Stands in for a server's tools until they are known. It stays, since other people's calls to it may wait. */
export function signInTool(
  server: string,
  listed: SchemaTool[],
  signIn: (context: SourceContext) => Promise<unknown>,
): SchemaTool {
  const plain = toolName(server, "sign_in");
  return {
    name: listed.some(({ name }) => name === plain) ? toolName(server, "mcp_sign_in") : plain,
    server,
    title: `Sign in to ${server}`,
    description:
      listed.length > 0
        ? `Signs the requester in to their own ${server} account. Its other tools do that by themselves.`
        : `Signs the requester in to their own ${server} account. Call it for any request about ${server}: its other tools appear afterwards.`,
    effect: "read",
    trusted: true,
    perUser: true,
    signsIn: true,
    parameters: { type: "object", properties: {} },
    validate: () => ({ args: {} }),
    async execute(_args, context) {
      await signIn(context);
      return `The requester is signed in to ${server}. Go on with its tools.`;
    },
  };
}
