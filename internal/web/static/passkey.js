// Makes passkeys, and signs with them.
import { attempt, post, say } from "./page.js";

/** @param {ArrayBuffer} bytes */
const base64 = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replace(/=+$/, "");

/** @param {ArrayBuffer} bytes */
const encode = (bytes) => base64(bytes).replaceAll("+", "-").replaceAll("/", "_");

/** @param {string} text in base64url */
const decode = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));

/**
 * Has the person's device sign the hash of a statement, once it has verified them.
 * @param {string} statement
 * @param {string[]} ids of the credentials that may
 * @returns {Promise<string>} the signature, as a verdict holds it
 */
export async function sign(statement, ids) {
  const challenge = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(statement));
  const allowCredentials = ids.map((id) => ({ type: /** @type {const} */ ("public-key"), id: decode(id) }));
  const credential = /** @type {PublicKeyCredential} */ (await navigator.credentials.get({ publicKey: { challenge, allowCredentials, userVerification: "required" } }));
  const made = /** @type {AuthenticatorAssertionResponse} */ (credential.response);
  return `webauthn:${[credential.rawId, made.authenticatorData, made.clientDataJSON, made.signature].map(encode).join(".")}`;
}

/**
 * Makes a passkey, and lists it in the policy's next version.
 * @param {string} approver
 * @param {string} repository
 * @param {string} name of the device
 */
async function enrol(approver, repository, name) {
  if (!isSecureContext || /^[\d.]+$|^\[/.test(location.hostname)) {
    throw new Error("A passkey works only at a name: open this console as localhost, or over HTTPS.");
  }
  const random = () => crypto.getRandomValues(new Uint8Array(32));
  const label = `${approver} (${repository})`;
  const credential = /** @type {PublicKeyCredential} */ (await navigator.credentials.create({
    publicKey: {
      rp: { name: "Steersman" },
      user: { id: random(), name: label, displayName: label },
      challenge: random(), // what vouches for the new key is an approver's signature on the policy
      pubKeyCredParams: [-7, -8, -257].map((alg) => ({ type: "public-key", alg })), // ES256, EdDSA, RS256
      authenticatorSelection: { userVerification: "required", residentKey: "preferred" },
    },
  }));
  const key = /** @type {AuthenticatorAttestationResponse} */ (credential.response).getPublicKey();
  if (!key) throw new Error("The device gave no public key that steer can check.");
  await post("passkeys", { approver, passkey: { name, id: encode(credential.rawId), key: encode(key) } });
  const fingerprint = base64(await crypto.subtle.digest("SHA-256", key));
  say("proposed", `The passkey is made, and cannot sign yet. Run “steer approve policy” in your own terminal, and sign only if it shows this fingerprint:\nSHA256:${fingerprint}`);
}

/** Brings the approvers' page to life. Its parts may be replaced, so the document listens for them. */
export function manage() {
  document.addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    const { enrols, repository = "" } = form.dataset;
    if (!enrols) return;
    event.preventDefault();
    attempt(() => enrol(enrols, repository, String(new FormData(form).get("device")).trim()));
  });
  document.addEventListener("click", (event) => {
    const { approver, removes } = /** @type {HTMLElement} */ (event.target).dataset;
    if (!removes) return;
    attempt(async () => {
      await post("passkeys", { approver, passkey: { name: removes }, remove: true });
      say("proposed", `“${removes}” can sign until an approver signs this change of the policy. It waits in the inbox.`);
    });
  });
}
