import type { Variables } from "../ports/variables.js";

export function readToken(variables: Variables, name: string): string | undefined {
  const token = variables.get(name);
  if (token && /^(Bot|Bearer) /i.test(token)) {
    variables.refuse(name, "starts with a word such as Bot or Bearer. Keep only the token.");
  } else if (token && /[^!-~]/.test(token)) {
    variables.refuse(name, "holds a space or a character that no token has. Copy it again.");
  }
  return token;
}

export function readUrl(
  variables: Variables,
  name: string,
  scheme: string,
  example: string,
): string | undefined {
  const url = variables.get(name);
  if (url === undefined) return undefined;
  // An @ past the host is the end of a password that was cut at an unescaped character.
  const shape = new RegExp(`^${scheme}s?://[^\\s/?#]+([/?][^\\s#]*)?$`);
  if (shape.test(url) && URL.canParse(url) && !/:\/\/[^/?]*:[^/?]*[/?].*@/.test(url)) return url;
  const escaping = url.includes("@") ? " In a password, write / as %2F, # as %23 and ? as %3F." : "";
  variables.refuse(name, `must be a ${scheme}:// or ${scheme}s:// URL, such as ${example}.${escaping}`);
  return undefined;
}

export function readChoice<const Option extends string>(
  variables: Variables,
  name: string,
  options: readonly Option[],
): Option | undefined {
  const typed = variables.get(name)?.toLowerCase();
  const chosen = options.find((option) => option === typed);
  if (typed && !chosen) variables.refuse(name, `must be one of ${options.join(", ")}.`);
  return chosen;
}
