// Light, dark or the system's. This is no module, so that it runs before the page is first drawn.
{
  const system = matchMedia("(prefers-color-scheme: dark)");
  let chosen = "auto";

  const show = () => {
    document.documentElement.classList.toggle("dark", chosen === "dark" || (chosen === "auto" && system.matches));
    for (const button of document.querySelectorAll("[data-theme]")) {
      button.setAttribute("aria-pressed", button.dataset.theme === chosen);
    }
  };

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-theme]");
    if (!button) return;
    chosen = button.dataset.theme;
    show();
    localStorage.setItem("theme", chosen);
  });
  document.addEventListener("DOMContentLoaded", show);
  system.addEventListener("change", show);
  try {
    chosen = localStorage.getItem("theme") ?? chosen;
  } catch {
    // A browser that blocks storage gets the system's theme.
  }
  show();
}
