// Calls to the server. Addresses are relative, so that a proxy may put the page under any path.

/** An error that the server gave, with its stable code. */
export class Problem extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** The token is kept only for as long as the tab is open. */
export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

/** Tells the page when the token is refused ("refused"), and when the gallery has changed ("changed"). */
export const events = new EventTarget();

/** Sends a request, and gives its response. `query` may have values that are null, which are left out. */
async function send(method, path, query = {}, body = undefined) {
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const headers = { Authorization: `Bearer ${token.get()}` };
  let response;
  try {
    response = await fetch(`v1/${path}?${parameters}`, { method, headers, body });
  } catch {
    throw new Problem("unreachable", "the server cannot be reached");
  }
  if (response.ok) return response;
  // A proxy's own errors are not JSON.
  const { error } = await response.json().catch(() => ({}));
  if (response.status === 401) events.dispatchEvent(new Event("refused"));
  throw new Problem(error?.code, error?.message ?? `the server answered with the status ${response.status}`);
}

async function json(...request) {
  return (await send(...request)).json();
}

async function change(...request) {
  const answer = await json(...request);
  events.dispatchEvent(new Event("changed"));
  return answer;
}

/** The path of a class, or with an id that of one of its samples. */
function pathOf({ label, id }) {
  // A browser would resolve a name of dots as a folder. The server ignores the space before it.
  const name = encodeURIComponent(/^\.\.?$/.test(label) ? ` ${label}` : label);
  return id === undefined ? `classes/${name}` : `classes/${name}/samples/${encodeURIComponent(id)}`;
}

function formOf(file) {
  const form = new FormData();
  form.append("image", file);
  return form;
}

export const api = {
  summary: () => json("GET", "gallery"),
  identify: (file, allFaces) => json("POST", "identify", { all_faces: allFaces }, formOf(file)),
  embed: (file, allFaces) => json("POST", "embed", { all_faces: allFaces }, formOf(file)),
  classes: (query) => json("GET", "classes", query),
  samples: (label, query) => json("GET", pathOf({ label }), query),
  photo: async (sample) => (await send("GET", `${pathOf(sample)}/photo`)).blob(),
  audit: () => json("GET", "audit"),
  enrol: (label, file, face) => change("POST", `${pathOf({ label })}/samples`, { face }, formOf(file)),
  rename: (classOrSample, label) => change("PATCH", pathOf(classOrSample), {}, JSON.stringify({ label })),
  remove: (classOrSample) => change("DELETE", pathOf(classOrSample)),
};
