// Keeps the regions marked data-live current on a page marked data-follow, whose value may name one tree of runs.
// The socket only says that something changed. What is shown always comes from fetching the page again.
// A region marked data-tail grows at its top, so it waits while someone reads it, and #behind offers the news.
// A list marked data-steady stands still while the keyboard's focus is in it, which would otherwise drop off its end.

import { morph } from "./morph.js";

const CHANGING_MS = 1500; // for a page marked data-changing, which awaits what no socket announces
const FIRST_REST_MS = 250;
const LONGEST_REST_MS = 4000;
const POLL_MS = 5000;
const QUIET_MS = 30000; // relative times and the sidebar's count move without any message
const ACCESS_WITHDRAWN = 4403;
const STATES = {
  live: "Live",
  polling: "Not live: checking every few seconds",
  offline: "Not live: the portal cannot be reached",
  refused: "Not live: you are signed out, or may no longer see this. Reload the page.",
};

// No page may be stored, so going back to one that answered a form would fail. Replacing its entry makes that a GET.
history.replaceState(history.state, "");

const tree = document.querySelector("main").dataset.follow;
const indicator = document.getElementById("connection");
const behind = document.getElementById("behind");
let withheld = null;
let connected = false;
let connecting = true;
let trouble = null;
let fetching = false;
let again = false;
let rest = FIRST_REST_MS;
let failures = 0;
let timer;

function report() {
  const state = trouble ?? (connected ? "live" : "polling");
  if (indicator.dataset.state === state || (connecting && state === "polling")) return;
  indicator.dataset.state = state;
  indicator.textContent = STATES[state];
  indicator.hidden = false;
}

function schedule() {
  clearTimeout(timer);
  const usual = (connected && !trouble) || document.hidden ? QUIET_MS : POLL_MS;
  timer = setTimeout(refresh, !trouble && document.querySelector("[data-changing]") ? CHANGING_MS : usual);
}

function isBeingRead(region) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && region.contains(selection.anchorNode);
  return selected || region.getBoundingClientRect().top < 0 || region.querySelector(":focus-visible") !== null;
}

function update(region, wanted) {
  if ("tail" in region.dataset) {
    withheld = isBeingRead(region) && !region.isEqualNode(wanted) ? [region, wanted] : null;
    behind.hidden = !withheld;
    if (withheld) return;
  }
  morph(region, wanted);
}

function catchUp() {
  const [region, wanted] = withheld;
  getSelection().removeAllRanges();
  region.scrollIntoView();
  region.focus({ preventScroll: true });
  update(region, wanted);
}

async function load() {
  const options = { headers: { "X-Refresh": "1" }, redirect: "manual", signal: AbortSignal.timeout(QUIET_MS) };
  const response = await fetch(location.pathname + location.search, options);
  if (!response.ok) return response.status >= 500 ? "offline" : "refused";
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const region of document.querySelectorAll("[data-live]")) {
    const wanted = fresh.getElementById(region.id);
    if (wanted) update(region, wanted);
  }
  document.title = fresh.title;
  return null;
}

async function refresh() {
  again = fetching;
  if (fetching) return;
  fetching = true;
  const started = performance.now();
  trouble = await load().catch(() => "offline");
  report();
  // While changes keep coming the rest doubles, and a slow server gets a longer one, so busy agents cost few fetches.
  const took = Math.min(performance.now() - started, LONGEST_REST_MS);
  await new Promise((resolve) => setTimeout(resolve, Math.max(rest, 3 * took)));
  rest = again ? Math.min(2 * rest, LONGEST_REST_MS) : FIRST_REST_MS;
  fetching = false;
  if (again) refresh();
  else schedule();
}

function connect() {
  const socket = new WebSocket(new URL("../../ws/changes", import.meta.url).href.replace("http", "ws"));
  socket.onmessage = (message) => {
    const { trees } = JSON.parse(message.data);
    connected = true;
    failures = 0;
    // A hidden page keeps to its timer, which is enough for the count in its title.
    if (!document.hidden && (trees === null || !tree || trees.includes(tree))) refresh();
  };
  socket.onclose = (event) => {
    const wasConnected = connected;
    connected = connecting = false;
    if (event.code === ACCESS_WITHDRAWN) trouble = "refused";
    else setTimeout(connect, Math.min(500 * 2 ** failures++, 15000) * (0.5 + Math.random() / 2));
    report();
    if (wasConnected) schedule();
  };
}

if (tree !== undefined) {
  schedule();
  setTimeout(() => (connecting = false), POLL_MS);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  document.addEventListener("scroll", () => withheld && update(...withheld));
  behind?.addEventListener("click", catchUp);
  if (window.WebSocket) connect();
}
