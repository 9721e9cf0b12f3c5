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
