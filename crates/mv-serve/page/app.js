// Signing in, and showing the view that the address names.

import { api, events, token } from "./api.js";
import { auditView } from "./audit.js";
import { classesView, classView } from "./classes.js";
import { identifyView } from "./identify.js";
import { actions, counted, element, failure, heading, load, quiet } from "./widgets.js";

const main = document.querySelector("main");
const navigation = document.querySelector("nav");
const size = document.getElementById("size");

async function show() {
  takeTokenFromAddress();
  document.querySelector("dialog")?.close();
  if (!token.get()) return signIn();
  await load(main, "Loading…", async () => viewOf(await loadSummary()));
  // If the token was refused meanwhile, the focus is in the field for another.
  if (token.get()) main.querySelector("h1")?.focus();
}

/** The link that the server prints has the token after its `#`, which a browser does not send. */
function takeTokenFromAddress() {
  const [, given] = location.hash.match(/^#token=(.+)/) ?? [];
  if (!given) return;
  token.set(given);
  history.replaceState(null, "", "#identify");
}

async function loadSummary() {
  const summary = await api.summary();
  size.textContent = `${counted(summary.classes, "class", "classes")}, ${counted(summary.rows, "sample")}`;
  navigation.hidden = !summary.may_manage;
  return summary;
}

function viewOf(summary) {
  const [, asked, label] = location.hash.match(/^#(classes|audit)(?:\/(.+))?$/) ?? [];
  const view = (summary.may_manage && asked) || "identify";
  for (const link of navigation.children) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  if (view === "audit") return auditView(summary);
  if (view === "classes") return label ? classView(summary, decodeURIComponent(label)) : classesView();
  return identifyView(summary);
}

function signIn(error) {
  token.forget();
  navigation.hidden = true;
  size.textContent = "";
  const input = element("input", { type: "password", required: true, autocomplete: "current-password" });
  const onsubmit = (event) => {
    event.preventDefault();
    const typed = input.value.trim();
    // A header cannot carry any other character.
    if (!/^[!-~]+$/.test(typed)) return refuse();
    token.set(typed);
    show();
  };
  const hint = quiet("The server printed its token when it started, unless it was given one in MULTIVERSE_TOKEN.");
  const controls = actions(element("label", {}, "Token", input), element("button", { class: "primary" }, "Sign in"));
  main.replaceChildren(element("form", { class: "card narrow", onsubmit }, heading("Sign in"), hint, error && failure(error), controls));
  input.focus();
}

function refuse() {
  document.querySelector("dialog")?.close();
  signIn(new Error("the server does not take this token"));
}

events.addEventListener("refused", refuse);
// The size is only a courtesy, and the next view says so if the server is gone.
events.addEventListener("changed", () => loadSummary().catch(() => {}));
addEventListener("hashchange", show);
// A photo that misses the drop zone must not replace the page.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
show();
