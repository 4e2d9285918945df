// The view that names who or what a photo shows, and enrols from it.

import { api } from "./api.js";
import { jpegOf, takePhoto } from "./camera.js";
import { actions, attempt, button, element, empty, failure, heading, load, named, nameField, quiet, sentence } from "./widgets.js";

export function identifyView(summary) {
  const title = heading(summary.finds_faces ? "Who is this?" : "Who or what is this?");
  if (!summary.takes_images) {
    return element("div", {}, title, empty("This gallery has no model for photos. Applications send it vectors."));
  }
  const result = element("div", { "aria-live": "polite" });
  const show = (file) => file && load(result, "Looking at the photo…", async () => resultOf(await asShown(file), summary));
  if (summary.rows === 0) {
    result.append(empty(summary.may_manage ? "Nothing is enrolled yet. Choose a photo, and give it a name." : "Nothing is enrolled yet."));
  }
  return element("div", {}, title, dropZone(show, result), result);
}

/** The ways to give a photo. `show` gets its file, and the camera takes the place of the `result` while it is on. */
function dropZone(show, result) {
  const onchange = () => {
    show(input.files[0]);
    input.value = "";
  };
  const input = element("input", { type: "file", accept: "image/*,.heic", hidden: true, onchange });
  const useCamera = async () => {
    const preview = element("div", { class: "drop" }, quiet("Waiting for the camera…"));
    result.replaceChildren(preview);
    try {
      const photo = await takePhoto(preview);
      if (preview.isConnected) camera.focus();
      preview.remove();
      show(photo);
    } catch (error) {
      preview.replaceWith(failure(error));
    }
  };
  const camera = button("Use the camera", useCamera);
  const hover = (isOver) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", isOver);
  };
  const ondrop = (event) => {
    hover(false)(event);
    show(event.dataTransfer.files[0]);
  };
  const attributes = { class: "drop", ondragover: hover(true), ondragleave: hover(false), ondrop };
  const choose = button("Choose a photo", () => input.click(), { class: "primary" });
  const zone = element("div", attributes, quiet("Drop a photo here. It is not stored."), actions(choose, camera), input);
  return zone;
}

/**
 * The photo as the browser shows it. The server turns a WebP as its EXIF says and some browsers do not, which would
 * put each box on another face.
 */
async function asShown(file) {
  const header = new Uint8Array(await file.slice(0, 21).arrayBuffer());
  const EXIF_FLAG = 8;
  const isWebpWithExif = String.fromCharCode(...header.slice(8, 16)) === "WEBPVP8X" && header[20] & EXIF_FLAG;
  if (!isWebpWithExif) return file;
  const shown = await createImageBitmap(file);
  return jpegOf(shown, shown.width, shown.height, file.name);
}

async function resultOf(file, summary) {
  if (file.size > summary.max_body_bytes) {
    return failure(new Error(`the photo is past the server's limit of ${summary.max_body_bytes / 2 ** 20} MiB`));
  }
  let found;
  try {
    found = await answersFor(file, summary.finds_faces);
  } catch (error) {
    // Trying the same file again would not help.
    if (["unreadable_image", "too_large"].includes(error.code)) return failure(error);
    throw error;
  }
  const { queries } = found;
  const cards = queries.map((query, place) => {
    const number = queries.length > 1 ? place + 1 : null;
    return answerCard(query, number, summary.may_manage && !query.poor && enrolForm(file, number, query.label));
  });
  const answers = cards.length > 0 ? [quiet(promiseOf(found)), cards] : [empty("No face was found in this photo.")];
  return element("div", { class: "result" }, await photoWithBoxes(file, queries), element("div", { class: "stack" }, ...answers));
}

/** The gallery's answers. An empty one has none, but the faces are still wanted, to enrol them. */
async function answersFor(file, allFaces) {
  try {
    return await api.identify(file, allFaces);
  } catch (error) {
    if (error.code !== "empty_gallery") throw error;
    const { embeddings } = await api.embed(file, allFaces);
    return { isEmpty: true, queries: embeddings.map(({ box, poor }) => ({ box, poor, label: null, candidates: [] })) };
  }
}

function promiseOf({ isEmpty, threshold, promised_false_matches: share }) {
  if (isEmpty) return "Nothing is enrolled yet, so nobody is named.";
  if (threshold === null) return "The gallery has no threshold that it can vouch for, so nobody is named. Enrol more classes, or keep strangers.";
  const needed = `A name needs a score above ${threshold.toFixed(3)}.`;
  if (share >= 1) return `${needed} The gallery cannot tell how many strangers reach that.`;
  return `${needed} Up to ${Number((100 * share).toPrecision(2))}% of strangers are expected to get one.`;
}

const kindOf = (query) => (query.label === null ? "unknown" : "named");
const titleOf = (query, number) => [number && `${number}. `, query.label === null ? "Unknown" : named(query.label)];

async function photoWithBoxes(file, queries) {
  const image = element("img", { src: URL.createObjectURL(file), alt: "The photo that was asked about" });
  try {
    await image.decode();
  } catch {
    return empty("This browser cannot show the photo. Its faces are numbered from the left.");
  } finally {
    URL.revokeObjectURL(image.src);
  }
  const boxOf = (query, place) => {
    const label = element("span", {}, titleOf(query, queries.length > 1 ? place + 1 : null));
    const box = element("div", { class: `box ${kindOf(query)}`, "aria-hidden": "true" }, label);
    const [left, top, width, height] = query.box;
    // A label grows towards the middle, so that it stays within the photo.
    box.classList.toggle("right", 2 * left + width > image.naturalWidth);
    const across = (length) => `${(100 * length) / image.naturalWidth}%`;
    const down = (length) => `${(100 * length) / image.naturalHeight}%`;
    Object.assign(box.style, { left: across(left), top: down(top), width: across(width), height: down(height) });
    return box;
  };
  return element("div", { class: "photo" }, image, queries.filter((query) => query.box).map(boxOf));
}

function answerCard(query, number, form) {
  const row = ({ label, score }) => element("tr", {}, element("td", {}, named(label)), element("td", {}, score.toFixed(3)));
  const header = element("tr", {}, element("th", {}, "Best candidates"), element("th", {}, "Score"));
  const obstacle = query.poor ? `the face is too ${query.poor} to recognise` : query.error;
  return element(
    "section",
    { class: `card ${kindOf(query)}` },
    element("h2", {}, titleOf(query, number)),
    obstacle && quiet(sentence(obstacle)),
    query.candidates.length > 0 && element("table", {}, header, query.candidates.map(row)),
    form,
  );
}

/** Enrols the photo, or the face of this number in it. */
function enrolForm(file, face, label) {
  const { input, field } = nameField("Enrol as", label ?? "");
  const submit = element("button", {}, "Enrol");
  const status = element("div");
  const enrol = async () => {
    const name = input.value.trim();
    if (!name) throw new Error("type a name");
    const { items, warnings } = await api.enrol(name, file, face);
    const [{ outcome, label }] = items;
    if (outcome !== "added") return [element("p", { class: "warning" }, "This is enrolled already, as ", named(label), ".")];
    const notes = warnings.map((warning) => element("p", { class: "warning" }, sentence(warning)));
    return [element("p", {}, "Enrolled as ", named(label), "."), ...notes];
  };
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(submit, status, enrol);
  };
  return element("form", { onsubmit }, actions(field, submit), status);
}
