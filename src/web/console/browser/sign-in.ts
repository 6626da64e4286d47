import { session } from "./api.js";
import { el } from "./dom.js";
import { messageOf } from "./format.js";
import { brand, field, problemLine } from "./pieces.js";

export function signInPage(reason: string, onSignedIn: () => void): HTMLElement {
  const problem = problemLine();
  problem.textContent = reason;
  const token = el("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    // Nothing else can be sent in a header.
    pattern: "\\s*[ -~]+\\s*",
    title: "A token has only ASCII characters.",
  });
  const submit = (event: Event): void => {
    event.preventDefault();
    session.signIn(token.value.trim()).then(onSignedIn, (error) => {
      problem.textContent = messageOf(error);
      token.select();
    });
  };
  return el(
    "main",
    { class: "sign-in" },
    el(
      "form",
      { class: "panel stack", onsubmit: submit },
      brand(),
      el("h1", {}, "Sign in to the console"),
      field("Token", token),
      el(
        "p",
        { class: "muted" },
        "It is the value of ",
        el("code", {}, "ERRAND_API_TOKEN"),
        ". If that is not set, ",
        el("code", {}, "errand console"),
        " prints a link that signs you in.",
      ),
      problem,
      el("button", { class: "primary" }, "Sign in"),
    ),
  );
}
