// The views of all classes, and of one class with its samples.

import { api } from "./api.js";
import { moveSample, removeClass, removeSample, renameClass } from "./edits.js";
import { actions, afterTyping, button, counted, element, empty, heading, load, named, pagedList, picture, quiet } from "./widgets.js";

const PAGE_LENGTH = 60;

export const addressOf = (label) => `#classes/${encodeURIComponent(label)}`;

export function classesView() {
  const results = element("div");
  const show = () => load(results, "Loading the classes…", () => classList(search.value));
  const search = element("input", { type: "search", autocomplete: "off", oninput: afterTyping(show) });
  show();
  return element("div", {}, heading("Classes"), element("label", {}, "Search by name", search), results);
}

async function classList(search) {
  const item = ({ label, rows }) => {
    const size = element("span", { class: "quiet" }, counted(rows, "sample"));
    return element("li", {}, element("a", { class: "card", href: addressOf(label) }, named(label), size));
  };
  const page = async (after) => {
    const { members, next } = await api.classes({ search, after, limit: PAGE_LENGTH });
    return { items: members.map(item), next };
  };
  const first = await page(null);
  if (first.items.length > 0) return pagedList("classes", first, page);
  if (search.trim()) return empty("No class has that in its name.");
  return empty("Nothing is enrolled yet. ", element("a", { href: "#identify" }, "Enrol from a photo."));
}

export function classView(summary, label) {
  const title = heading(named(label));
  const details = element("div");
  const show = () => load(details, "Loading the samples…", () => classDetails(summary, label, reload));
  const reload = () => {
    title.focus();
    show();
  };
  show();
  return element("div", {}, element("p", {}, element("a", { href: "#classes" }, "All classes")), title, details);
}

async function classDetails(summary, label, reload) {
  let rows;
  const page = async (after) => {
    const found = await api.samples(label, { after, limit: PAGE_LENGTH });
    rows = found.rows;
    return { items: found.samples.map((sample) => sampleCard(sample, summary, reload)), next: found.next };
  };
  let first;
  try {
    first = await page(null);
  } catch (error) {
    if (error.code === "not_found") return empty("The gallery has no samples of this class.");
    throw error;
  }
  const rename = async () => {
    const name = await renameClass(label);
    if (name) location.replace(addressOf(name));
  };
  const remove = async () => {
    if (await removeClass(label, rows)) location.replace("#classes");
  };
  return element(
    "div",
    {},
    quiet(counted(rows, "sample"), !summary.shows_photos && summary.takes_images && ". To see photos here, start the server with --photos."),
    actions(button("Rename or join", rename), button("Remove the class", remove, { class: "danger" })),
    pagedList("samples", first, page),
  );
}

function sampleCard(sample, summary, reload) {
  const edit = (dialog) => async () => (await dialog(sample)) && reload();
  const move = button("Move", edit(moveSample), { "aria-label": `Move ${sample.id}` });
  const remove = button("Remove", edit(removeSample), { class: "danger", "aria-label": `Remove ${sample.id}` });
  const id = element("p", {}, named(sample.id));
  return element("li", { class: "card" }, summary.shows_photos && picture(sample), id, actions(move, remove));
}
