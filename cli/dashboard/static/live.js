// Keeps a page current without a reload, so that scroll, focus, open details and typing stay as they are.
// Every link and form also works without this.

const POLL_MILLIS = 500;
const SLOWEST_POLL_MILLIS = 5000;
const STALE_MILLIS = 30_000; // Times such as "2 min ago" change without any event.
const STOPPED = "This dashboard has stopped. Run forge-cli ui to open a new one.";
const byId = (id) => document.getElementById(id);

let shownAt = Date.now();
let loads = 0; // Of loads that overlap, the last one begun is shown.
let acting = false;

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-keep], input, textarea, select") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

// An element is paired by its id, or else with the next of its kind. Text is paired only where it stands,
// since moving an element around it would reset that element's scroll.
function morphChildren(old, fresh) {
  const keyOf = (element) => `${element.nodeName}#${element.id}`;
  const spare = Map.groupBy(old.children, keyOf);
  const kept = new Map([...fresh.children].map((element) => [element, spare.get(keyOf(element))?.shift()]));
  for (const element of [...spare.values()].flat()) element.remove();
  const isText = (node) => node?.nodeType === Node.TEXT_NODE;
  let place = old.firstChild;
  const drop = () => {
    const dropped = place;
    place = place.nextSibling;
    dropped.remove();
  };
  for (const node of [...fresh.childNodes]) {
    const partner = isText(node) && isText(place) ? place : kept.get(node);
    while (partner && partner !== place && isText(place)) drop();
    if (partner && partner === place) place = place.nextSibling;
    else old.insertBefore(partner ?? node, place);
    if (partner) morph(partner, node);
  }
  while (place) drop();
}

async function load(url, options) {
  const mine = ++loads;
  const response = await fetch(url, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { response, page, current: mine === loads };
}

function show(page) {
  const focused = document.activeElement;
  document.title = page.title;
  morph(document.body, page.body);
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
  shownAt = Date.now();
}

async function refresh() {
  const { response, page, current } = await load(location.href, { headers: { "x-following": "1" } });
  // A daemon that is restarting is no reason to take the page away, but a forgotten session is.
  if (!current || !(response.ok || response.status === 404)) return;
  const end = () => document.documentElement.scrollHeight - innerHeight;
  const following = byId("turn") && !new URLSearchParams(location.search).has("turn");
  const atEnd = following && scrollY > 0 && scrollY > end() - 8;
  show(page);
  if (atEnd) scrollTo(0, end());
}

function report(trouble) {
  if (byId("connection").textContent !== trouble) byId("connection").textContent = trouble;
}

async function watch() {
  const began = Date.now();
  const { watch: address, revision } = document.body.dataset;
  if (address && !document.hidden && !acting) {
    let trouble = "";
    try {
      const now = await (await fetch(address)).json();
      if (now.error) trouble = "The daemon is not running. This page goes on when it is back; reload to start it.";
      else if (!acting && (now.revision !== revision || Date.now() - shownAt > STALE_MILLIS)) await refresh();
    } catch {
      trouble = STOPPED;
    }
    report(trouble);
  }
  // A costly page is asked for less often, so that an open tab never keeps the daemon busy.
  setTimeout(watch, Math.min(POLL_MILLIS + 8 * (Date.now() - began), SLOWEST_POLL_MILLIS));
}

function revealCurrentTurn() {
  const row = document.querySelector(".scrolls [aria-current]");
  const box = row?.parentElement;
  if (row && (row.offsetTop < box.scrollTop || row.offsetTop + row.offsetHeight > box.scrollTop + box.clientHeight)) {
    box.scrollTop = row.offsetTop - box.clientHeight / 2;
  }
}

async function swap(url, form, submitter) {
  acting = true;
  try {
    const options = form && { method: "POST", body: new URLSearchParams(new FormData(form, submitter)) };
    const { response, page, current } = await load(url, options);
    if (!current) return;
    byId("refusal").replaceChildren(...(response.ok ? [] : [page.getElementById("problem") ?? page.body.textContent]));
    if (!response.ok) return;
    form?.reset();
    history[form ? "replaceState" : "pushState"](null, "", response.url);
    show(page);
    revealCurrentTurn();
  } catch {
    report(STOPPED);
  } finally {
    acting = false;
  }
}

addEventListener("click", (event) => {
  if (event.target.closest("#refusal")) byId("refusal").replaceChildren();
  // Whoever opens a call is reading this turn, which the next one must not replace.
  const pin = event.target.closest("summary")?.closest("[data-pin]");
  if (pin) history.replaceState(null, "", pin.dataset.pin);
  const link = event.target.closest("a[data-swap]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  swap(link.getAttribute("href"));
});

addEventListener("submit", (event) => {
  if (!event.target.matches("[data-swap]")) return;
  event.preventDefault();
  if (!acting) swap(event.target.action, event.target, event.submitter);
});

addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input")) target.select();
  else target.click();
});

addEventListener("popstate", () => document.body.dataset.watch && refresh().then(revealCurrentTurn));

revealCurrentTurn();
watch();
