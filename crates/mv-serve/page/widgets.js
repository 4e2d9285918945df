// The parts that views are built from. Text only ever enters the page as text nodes, so a name cannot become markup.

import { api } from "./api.js";

const NOTICE_MILLISECONDS = 6000;
/** Pictures are fetched so many at a time, to leave the server's queue to others. */
const PICTURES_AT_ONCE = 2;

/** Makes an element. An attribute such as `onclick` is a listener, and a child that is false or null is left out. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child !== false && child != null));
  return node;
}

/** A name or an id, which cannot turn the direction of the text around it. */
export const named = (text) => element("bdi", {}, text);
export const heading = (...text) => element("h1", { tabindex: -1 }, ...text);
export const quiet = (...text) => element("p", { class: "quiet" }, ...text);
export const empty = (...text) => element("p", { class: "card empty" }, ...text);
export const busy = (text) => element("p", { class: "busy", role: "status" }, text);
export const actions = (...buttons) => element("div", { class: "actions" }, ...buttons);
export const button = (text, onclick, attributes = {}) => element("button", { type: "button", onclick, ...attributes }, text);

export function counted(count, one, many = `${one}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

/** One of the server's messages as a sentence. Its first word may be a file's name, whose case then stays. */
export function sentence(message) {
  const capitalised = message.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
  return capitalised.endsWith(".") ? capitalised : `${capitalised}.`;
}

export function failure(error, retry) {
  return element("div", { class: "error", role: "alert" }, sentence(error.message), retry && button("Try again", retry));
}

let noticeTimer;

/** Says for a moment what has been done. */
export function notify(...text) {
  const notice = document.getElementById("notice");
  notice.replaceChildren(...text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), NOTICE_MILLISECONDS);
}

/** Fills `place` with what `build` gives, with a busy state before and an error state instead. The last call wins. */
export async function load(place, busyText, build) {
  const waiting = busy(busyText);
  place.replaceChildren(waiting);
  const content = await build().catch((error) => failure(error, () => load(place, busyText, build)));
  if (waiting.parentNode === place) place.replaceChildren(content);
}

/** Runs `work` unless the control is at it already, and shows its error in `place`. The control keeps the focus. */
export async function attempt(control, place, work) {
  if (control.ariaDisabled === "true") return;
  control.ariaDisabled = "true";
  place.replaceChildren(busy("Working…"));
  try {
    place.replaceChildren(...((await work()) ?? []));
  } catch (error) {
    place.replaceChildren(failure(error));
  }
  control.ariaDisabled = "false";
}

/** A list that grows by a button. `first` and what `following(next)` gives have the `items` of a page, and its `next`. */
export function pagedList(className, first, following) {
  const list = element("ul", { class: className }, first.items);
  const status = element("div");
  let next = first.next;
  const extend = async () => {
    const page = await following(next);
    list.append(...page.items);
    page.items[0]?.querySelector("a, button").focus();
    next = page.next;
    more.hidden = next === null;
  };
  const more = button("Show more", () => attempt(more, status, extend), { hidden: next === null });
  return element("div", {}, list, more, status);
}

const pictureTurns = Array.from({ length: PICTURES_AT_ONCE }, () => Promise.resolve());

/** A sample's picture, which is fetched in its turn if it is still on the page by then. A function may look the sample up. */
export function picture(sample) {
  const frame = element("div", { class: "picture" });
  const fill = async () => {
    // The view is put on the page only after it has been built.
    await new Promise((resolve) => setTimeout(resolve));
    if (!frame.isConnected) return;
    const found = await (typeof sample === "function" ? sample() : sample);
    const address = URL.createObjectURL(await api.photo(found));
    frame.append(element("img", { src: address, alt: `Photo of ${found.label}`, onload: () => URL.revokeObjectURL(address) }));
  };
  const explain = (error) => frame.append(error.code === "not_found" ? "No photo" : "Not loaded");
  pictureTurns.push(pictureTurns.shift().then(fill).catch(explain));
  return frame;
}

/** A field for the name of a class, which offers the names that match what has been typed. */
export function nameField(label, value = "") {
  const options = element("datalist", { id: `names-${Math.random().toString(36).slice(2)}` });
  const suggest = async () => {
    const search = input.value;
    const page = await api.classes({ search, limit: 8 }).catch(() => ({ members: [] }));
    if (search === input.value) options.replaceChildren(...page.members.map(({ label }) => element("option", { value: label })));
  };
  const attributes = { value, required: true, autocomplete: "off", list: options.id, oninput: afterTyping(suggest) };
  const input = element("input", attributes);
  return { input, field: element("label", {}, label, input, options) };
}

/** A listener that calls `action` once the typing pauses. */
export function afterTyping(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 200);
  };
}
