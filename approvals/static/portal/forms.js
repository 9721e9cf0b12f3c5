// What every form needs beyond the browser's own behaviour.

const REPEAT_MS = 10000; // a download leaves the page standing, so its button must come to work again
let sent = new WeakMap();

// A second request would take the place of the first one's answer, which may hold a secret that is shown only once.
document.addEventListener("submit", (event) => {
  const button = event.submitter ?? event.target;
  if (event.target.method !== "post") return;
  if (Date.now() - sent.get(button) < REPEAT_MS) event.preventDefault();
  else sent.set(button, Date.now());
});
for (const name of ["input", "pageshow"]) addEventListener(name, () => (sent = new WeakMap()));

// The second half of a double click can land on the next page.
document.addEventListener("click", (event) => event.detail > 1 && event.target.closest(".btn") && event.preventDefault());

// Enter presses a form's first button. A part marked data-own-button has one of its own.
document.addEventListener("keydown", (event) => {
  const part = event.key === "Enter" && !event.isComposing && event.target.matches("input") && event.target.closest("[data-own-button]");
  if (!part) return;
  event.preventDefault();
  event.target.form.requestSubmit(part.querySelector("button"));
});

// A button marked data-copy copies the element that it names. It stays hidden where scripts do not run.

async function copy(source) {
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent);
    return true;
  } catch {
    return document.execCommand("copy"); // a portal on plain http has no clipboard API
  }
}

for (const button of document.querySelectorAll("[data-copy]")) {
  const label = button.lastElementChild;
  const usual = label.textContent;
  button.hidden = false;
  button.addEventListener("click", async () => {
    label.textContent = (await copy(document.getElementById(button.dataset.copy))) ? "Copied" : "Selected: copy it yourself";
    setTimeout(() => (label.textContent = usual), 2500);
  });
}
