// The server offers the package's own browser build under this name.
export { default, type Token } from "markdown-it";
