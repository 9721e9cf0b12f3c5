// A form with an input marked data-passkey asks for a passkey as it is sent, unless a code has been typed instead.
// The input's data-button, if it has one, names the only button that needs it.

const SAID = {
  NotAllowedError: "No passkey was given. Try again.",
  InvalidStateError: "This device already has a passkey of yours.",
  SecurityError: "Passkeys do not work at this address. Open the portal at its public address.",
};

async function answer(input) {
  if (!webauthnJSON.supported()) throw new Error("This browser cannot use passkeys here.");
  const { passkey: purpose, url } = input.dataset;
  const body = new URLSearchParams({ purpose, csrfmiddlewaretoken: input.form.elements.csrfmiddlewaretoken.value });
  const response = await fetch(url, { method: "POST", body });
  const options = await response.json().catch(() => ({ detail: "The portal did not answer. Load the page again." }));
  if (!options.publicKey) throw new Error(options.detail);
  return JSON.stringify(await (purpose === "add" ? webauthnJSON.create(options) : webauthnJSON.get(options)));
}

let asking = false;

// It listens before forms.js does, which would take the real sending for a double click.
addEventListener("submit", async (event) => {
  const form = event.target;
  const input = form.querySelector("[data-passkey]");
  if (!input || input.value || form.elements.code?.value.trim()) return;
  if (input.dataset.button && event.submitter?.name !== input.dataset.button) return;
  event.preventDefault();
  event.stopPropagation();
  if (asking) return;
  asking = true;
  const problem = form.querySelector("[data-passkey-problem]");
  problem.hidden = true;
  try {
    input.value = await answer(input);
    form.requestSubmit(event.submitter?.isConnected ? event.submitter : null);
  } catch (error) {
    problem.textContent = SAID[error.name] ?? error.message;
    problem.hidden = false;
  } finally {
    input.value = ""; // an answer works once
    asking = false;
  }
}, true);
