// Requests to the service. Each carries the session's proof, without which its cookie is worth nothing.
import { forgetDrafts, shared } from "./state.js";

const PROOF = "helix.proof";

export const proof = shared(localStorage.getItem(PROOF));
addEventListener("storage", () => proof.set(localStorage.getItem(PROOF)));

class Refusal extends Error {
  constructor(message, hint, status) {
    super(message);
    Object.assign(this, { hint, status });
  }
}

export async function request(path, options = {}) {
  const sent = proof.get();
  let response;
  try {
    const headers = sent ? { "Helix-Session": sent } : {};
    response = await fetch(`/api/v1${path}`, { cache: "no-store", headers, ...options });
  } catch {
    throw new Refusal("the service does not answer", "see that `helix serve` is running", 0);
  }
  if (response.ok) return response;
  if (response.status === 401 && sent === localStorage.getItem(PROOF)) keepProof(null);
  throw await refusalIn(response);
}

async function refusalIn(response) {
  const kind = response.headers.get("Content-Type") ?? "";
  if (kind.startsWith("application/json")) {
    const { error, hint } = await response.json();
    return new Refusal(error, hint, response.status);
  }
  // Anything but plain text is a proxy's own page.
  const text = kind.startsWith("text/plain") ? await response.text() : `the service answered ${response.status}`;
  const [message, hint] = text.trim().split("\nhint: ");
  return new Refusal(message, hint, response.status);
}

async function post(path, value) {
  return (await request(path, { method: "POST", body: JSON.stringify(value) })).json();
}

/** Calls one of the Python operations, by `module.function`. */
export function call(operation, parameters = {}) {
  return post(`/operations/${operation}`, { arguments: parameters, user: "" });
}

/** Sends files ahead of the operation that attaches them. */
export async function upload(files) {
  const staged = [];
  for (const file of files) {
    const body = new FormData();
    body.append("file", file, "file");
    const response = await request("/uploads", { method: "POST", body });
    staged.push({ token: await response.json(), filename: file.name });
  }
  return staged;
}

export async function signIn(token) {
  keepProof((await post("/web/sign-in", { token })).proof);
}

export async function signOut() {
  await post("/web/sign-out", {});
  keepProof(null);
}

function keepProof(value) {
  if (value) localStorage.setItem(PROOF, value);
  else {
    localStorage.removeItem(PROOF);
    forgetDrafts();
  }
  proof.set(value);
}
