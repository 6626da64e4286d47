export { z } from "zod";
export { defineTool, type Tool, type ToolContext, ToolError } from "./tools/define-tool.js";
