import { Refusal, call, session } from "../api.js";
import { h } from "../dom.js";
import { card, field, form } from "../widgets.js";

/** @param {() => void} onSignedIn @returns {import("../types.js").Page} */
export function signIn(onSignedIn) {
  const token = h("input", { type: "password", autocomplete: "current-password", required: true, autofocus: true });
  async function submit() {
    const wrong = new Error("that is not this gateway's admin token");
    // No header can carry anything else.
    if (!/^[ -~]+$/.test(token.value.trim())) throw wrong;
    session.open(token.value.trim());
    await call("status").catch((error) => {
      session.close();
      throw error instanceof Refusal && error.status === 401 ? wrong : error;
    });
    onSignedIn();
  }
  const hint = [
    "The value of ",
    h("code", {}, "FLOWSHIFT_ADMIN_TOKEN"),
    ", or else the content of ",
    h("code", {}, "~/.local/state/flowshift/admin-token"),
    " on the gateway's machine. Only this tab keeps it.",
  ];
  const fields = form(field("Admin token", token, hint), h("button", "primary", "Sign in"), submit);
  return { title: "Sign in", content: h("div", "narrow", card(null, h("h1", {}, "Sign in"), fields)) };
}
