// Swagger UI has a class of its own for the dark theme.
{
  const root = document.documentElement;
  const follow = () => root.classList.toggle("dark-mode", root.classList.contains("dark"));
  new MutationObserver(follow).observe(root, { attributeFilter: ["class"] });
  follow();
}
