// The dialogs that change the gallery. Each gives a promise of what was done, which is undefined if nothing was.

import { api } from "./api.js";
import { actions, attempt, button, counted, element, named, nameField, notify } from "./widgets.js";

/** Shows a dialog, and runs `work` when it is confirmed. It stays open, with the error, if that fails. */
function dialog({ title, content, confirm, isDangerous = false }, work) {
  return new Promise((resolve) => {
    let working = Promise.resolve();
    let outcome;
    const status = element("div");
    const submit = element("button", { class: isDangerous ? "danger" : "primary" }, confirm);
    const cancel = button("Cancel", () => box.close(), { autofocus: isDangerous });
    const finish = async () => {
      outcome = await work();
      box.close();
    };
    const onsubmit = (event) => {
      event.preventDefault();
      working = Promise.all([working, attempt(submit, status, finish)]);
    };
    // A change that is under way goes on when the dialog is closed, so its outcome is still awaited.
    const onclose = async () => {
      box.remove();
      await working;
      resolve(outcome);
    };
    const form = element("form", { onsubmit }, element("h2", { id: "question" }, title), content, status, actions(submit, cancel));
    const box = element("dialog", { class: "card", "aria-labelledby": "question", onclose }, form);
    document.body.append(box);
    box.showModal();
    box.querySelector("input")?.select();
  });
}

/** The class of this name, or null if there is none. */
async function classNamed(label) {
  try {
    return await api.samples(label, { limit: 1 });
  } catch (error) {
    if (error.code === "not_found") return null;
    throw error;
  }
}

function typedName(input) {
  const name = input.value.trim();
  if (!name) throw new Error("type a name");
  return name;
}

/** Asks for a class's new name, and gives that. If it is another's, it asks again before it joins the two. */
export async function renameClass(label) {
  const { input, field } = nameField("New name", label);
  const hint = element("p", { class: "quiet" }, "The name of another class joins the two.");
  const chosen = await dialog({ title: ["Rename or join ", named(label)], content: [field, hint], confirm: "Rename" }, async () => {
    const name = typedName(input);
    const other = await classNamed(name);
    if (other) return other.label === label ? undefined : { other };
    await api.rename({ label }, name);
    notify(named(label), " is now ", named(name), ".");
    return { name };
  });
  return chosen?.other ? joinClasses(label, chosen.other.label) : chosen?.name;
}

/** Joins one class to another, and gives the name that remains. */
export function joinClasses(label, into) {
  const text = ["The samples of ", named(label), " become samples of ", named(into), ". They can only be parted one by one."];
  const title = ["Join ", named(label), " to ", named(into), "?"];
  return dialog({ title, content: element("p", {}, text), confirm: "Join", isDangerous: true }, async () => {
    await api.rename({ label }, into);
    notify(named(label), " has joined ", named(into), ".");
    return into;
  });
}

export function removeClass(label, rows) {
  const content = element("p", {}, `This erases its ${counted(rows, "sample")} for good.`);
  return dialog({ title: ["Remove ", named(label), "?"], content, confirm: "Remove", isDangerous: true }, async () => {
    await api.remove({ label });
    notify(named(label), " is removed.");
    return true;
  });
}

export function moveSample(sample, suggested = "") {
  const { input, field } = nameField("To the class", suggested);
  return dialog({ title: ["Move ", named(sample.id)], content: field, confirm: "Move" }, async () => {
    const name = typedName(input);
    await api.rename(sample, name);
    notify(named(sample.id), " is now a sample of ", named(name), ".");
    return name;
  });
}

export function removeSample(sample) {
  const content = element("p", {}, "This erases the sample from ", named(sample.label), " for good. Its photo is left alone.");
  return dialog({ title: ["Remove ", named(sample.id), "?"], content, confirm: "Remove", isDangerous: true }, async () => {
    await api.remove(sample);
    notify(named(sample.id), " is removed.");
    return true;
  });
}
