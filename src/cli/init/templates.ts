export function envLine([name, value]: [name: string, value: string]): string {
  return `${name}=${value.includes("#") ? `"${value}"` : value}`;
}

export function envFile(variables: [name: string, value: string][]): string {
  const hasModel = variables.some(([name]) => name.startsWith("OPENAI_"));
  return [
    "# Keep this file out of version control. A blank value counts as unset.",
    ...variables.map(envLine),
    ...(hasModel ? [] : ["# With a model, the bot understands more than commands.", "OPENAI_API_KEY="]),
    "",
  ].join("\n");
}

export function settingsFile(contextTokens: number | undefined): string {
  const model = contextTokens ? `\nmodel:\n  contextTokens: ${contextTokens}\n` : "";
  return `instructions: You help this team. Be brief.

# Once a request holds outside text, such as a web page, whatever would act unasked needs a click.
guard: true
${model}
# A write waits for its requester's approval. To ask other people, name them by id:
# tools:
#   add_note:
#     approval:
#       approvers: [U012AB3CD]
#       allowSelf: false
`;
}

export const NOTES_TOOL = `import { appendFile, mkdir } from "node:fs/promises";
import { defineTool, z } from "errand";

export const addNote = defineTool({
  name: "add_note",
  description: "Add a note to the team's notes.",
  schema: z.object({ text: z.string().min(1).max(1000) }),
  title: "Add a note: {text}",
  // A write runs only once it is approved. A "read" runs at once.
  effect: "write",
  async execute({ text }, { requester }) {
    await mkdir("data", { recursive: true });
    await appendFile("data/notes.md", \`- \${text} (\${requester.name})\\n\`);
    return "Added to data/notes.md.";
  },
});
`;
