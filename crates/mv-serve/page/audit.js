// The view that goes through the gallery's likely faults.

import { api } from "./api.js";
import { addressOf } from "./classes.js";
import { joinClasses, moveSample, removeSample } from "./edits.js";
import { actions, button, element, empty, heading, load, named, pagedList, picture, quiet } from "./widgets.js";

const PAGE_LENGTH = 20;

export function auditView(summary) {
  const title = heading("Audit");
  const findings = element("div");
  const show = () => load(findings, "Comparing every sample with every class…", () => findingsOf(summary, reload));
  const reload = () => {
    title.focus();
    show();
  };
  show();
  return element("div", {}, title, findings);
}

async function findingsOf(summary, reload) {
  let audited;
  try {
    audited = await api.audit();
  } catch (error) {
    if (error.code === "empty_gallery") return empty("Nothing is enrolled yet.");
    throw error;
  }
  const { suspects, suspects_by_chance: byChance, twin_classes: twins, duplicates } = audited;
  const chance = byChance ? `Look-alikes with the right label would by themselves give about ${byChance}.` : null;
  const sections = [
    section("Classes that may be one", null, twins, (pair) => twinsCard(pair, summary, reload)),
    section("Labels that may be wrong", chance, suspects, (suspect) => suspectCard(suspect, summary)),
    section("Samples that are nearly the same", null, duplicates, (pair) => duplicateCard(pair, summary)),
  ].filter(Boolean);
  return sections.length > 0 ? element("div", {}, sections) : empty("Nothing looks wrong.");
}

function section(title, note, findings, cardOf) {
  if (findings.length === 0) return null;
  const page = (start) => {
    const end = start + PAGE_LENGTH;
    return { items: findings.slice(start, end).map(cardOf), next: end < findings.length ? end : null };
  };
  return element("section", {}, element("h2", {}, `${title} (${findings.length})`), note && quiet(note), pagedList("stack", page(0), page));
}

const link = (label) => element("a", { href: addressOf(label) }, named(label));
const exampleOf = (label) => async () => (await api.samples(label, { limit: 1 })).samples[0];
const figure = (sample, ...caption) => element("figure", {}, picture(sample), element("figcaption", {}, ...caption));

/**
 * A finding with its choices. Each choice has a `text`, and an `act` that gives what to say once it is done.
 * `figures` is only called if the server has photos.
 */
function card(summary, figures, text, choices) {
  const choose = (act) => async () => {
    const outcome = await act();
    if (!outcome) return;
    const said = element("p", { class: "quiet", tabindex: -1 }, outcome);
    buttons.replaceWith(said);
    said.focus();
  };
  const all = [...choices, { text: "Leave it", act: () => "Left as it is." }];
  const buttons = actions(all.map(({ text, act }) => button(text, choose(act))));
  const pictures = summary.shows_photos && element("div", { class: "pictures" }, figures());
  return element("li", { class: "card" }, pictures, element("p", {}, text), buttons);
}

function suspectCard({ id, label, suggested, score, own_score: ownScore }, summary) {
  const sample = { id, label };
  const figures = () => [figure(sample, "This sample"), figure(exampleOf(suggested), named(suggested))];
  const text = [named(id), " is labelled ", link(label), ` (${ownScore.toFixed(3)}), but looks like `, link(suggested), ` (${score.toFixed(3)}).`];
  const move = async () => {
    const name = await moveSample(sample, suggested);
    return name && ["Moved to ", named(name), "."];
  };
  const remove = async () => (await removeSample(sample)) && "Removed.";
  return card(summary, figures, text, [{ text: "Move", act: move }, { text: "Remove", act: remove }]);
}

function twinsCard({ labels, score }, summary, reload) {
  const figures = () => labels.map((label) => figure(exampleOf(label), named(label)));
  const text = [link(labels[0]), " and ", link(labels[1]), ` are far more alike than other classes (${score.toFixed(3)}).`];
  // Other findings may name the class that is gone, so all are found again.
  const join = (label, into) => ({ text: ["Join as ", named(into)], act: async () => (await joinClasses(label, into)) && reload() });
  return card(summary, figures, text, [join(labels[1], labels[0]), join(labels[0], labels[1])]);
}

function duplicateCard({ ids, labels }, summary) {
  const samples = ids.map((id, place) => ({ id, label: labels[place] }));
  const figures = () => samples.map((sample) => figure(sample, named(sample.id)));
  const text = [named(ids[0]), " of ", link(labels[0]), " is nearly the same as ", named(ids[1]), " of ", link(labels[1]), "."];
  const remove = (sample) => ({
    text: ["Remove ", named(sample.id)],
    act: async () => (await removeSample(sample)) && [named(sample.id), " is removed."],
  });
  return card(summary, figures, text, samples.map(remove));
}
