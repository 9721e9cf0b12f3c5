// The keys of the inbox and of a decision, and keeping Approve from a request that has not all been on the screen.

const main = document.querySelector("main");
const request = document.getElementById("request");
const reach = document.getElementById("reach");
const APPROVE = '#send-approve button, [data-verb="approve"]';
let seenTo = 0; // how much of the request, from its top, has been on the screen

const visibleHeight = () => innerHeight - (reach?.offsetHeight ?? 0);
const isUnread = () => main.classList.contains("unread");

function look() {
  if (reach) {
    const button = [...document.querySelectorAll(".choose .submit .btn")].findLast((one) => one.offsetHeight);
    reach.hidden = !button || button.getBoundingClientRect().top < innerHeight - button.offsetHeight;
  }
  const { top, height } = request.getBoundingClientRect();
  seenTo = Math.max(seenTo, visibleHeight() - top);
  // The exact arguments say again what the preview said, and the claim is no argument.
  const end = request.querySelector("#exact, #claim")?.getBoundingClientRect().top ?? top + height;
  main.classList.toggle("unread", seenTo < end - top - 1);
}

function readOn() {
  scrollBy(0, request.getBoundingClientRect().top + seenTo - 60);
}

// It only gets the form ready. Enter sends it.
function choose(verb) {
  if (verb === "approve" && isUnread()) return readOn();
  const radio = document.querySelector(`[name="verb"][value="${verb}"]`);
  const form = radio ? document.querySelector(`.for-${verb}`) : document.querySelector(`button[value="${verb}"]`)?.form;
  if (!form) return;
  if (radio) radio.checked = true;
  (radio ? form.parentElement : document.getElementById("decide")).scrollIntoView({ block: "nearest" });
  return form;
}

function prepare(verb) {
  const form = choose(verb);
  if (!form) return;
  const presets = [...form.querySelectorAll('[name="preset"]')];
  const together = form.querySelector(`button[value="${verb}"]`);
  // A group's form has the reasons for approving, and then those for denying.
  const usual = presets[together && verb === "deny" ? presets.length / 2 : 0];
  if (together || !presets.some((one) => one.checked)) usual.checked = !form.elements.reason.value;
  (together ?? presets.find((one) => one.checked) ?? usual).focus();
}

function inInbox(key) {
  const items = [...document.querySelectorAll("#inbox a.item")];
  const at = items.indexOf(document.activeElement);
  if (key === "j" || key === "k") items[Math.max(0, Math.min(items.length - 1, at + (key === "j" ? 1 : -1)))]?.focus();
  else if (items[at]?.closest("#requests")) location.assign(`${items[at].href}#${VERBS[key]}`);
}

const VERBS = { a: "approve", d: "deny" };
const TURNS = { j: "next", k: "prev" };

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isTyping = target.matches('textarea, select, input:not([type="radio"], [type="checkbox"])');
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !(VERBS[key] ?? TURNS[key])) return;
  event.preventDefault();
  if (!request && document.getElementById("inbox")) inInbox(key);
  else if (TURNS[key]) document.querySelector(`.turn [rel="${TURNS[key]}"]`)?.click();
  else prepare(VERBS[key]);
});

for (const hint of document.querySelectorAll(".keys")) hint.hidden = false;

if (request) {
  // Enter in a form clicks its button too.
  document.addEventListener("click", (event) => {
    const { verb } = event.target.dataset;
    if (isUnread() && event.target.closest(APPROVE)) {
      event.preventDefault();
      readOn();
    } else if (verb) choose(verb);
  });
  for (const name of ["scroll", "resize", "change"]) addEventListener(name, look);
  look();
}
// The inbox's keys lead here. A link from anywhere else must not get a form ready.
const asked = location.hash.slice(1);
if (Object.values(VERBS).includes(asked) && document.referrer.startsWith(location.origin)) prepare(asked);
