// Keeps a page current without a reload, so that scroll, focus, open details and typing stay as they are.
// Every link and form also works without this.

const POLL_MILLIS = 500;
const SLOWEST_POLL_MILLIS = 5000;
const STALE_MILLIS = 30_000; // Times such as "2 min ago" change without any event.
const SETTLE_MILLIS = { asked: 700, unasked: 1500 }; // Longer than a double click, and than noticing a change.
const STOPPED = "This dashboard has stopped. Run forge-cli ui to open a new one, and copy over what you typed here.";
const NO_DAEMON = "The daemon is not running. This page goes on when it is back; reload to start it.";
const NO_START = { "x-following": "1" };
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

let shownAt = Date.now();
let loads = 0; // Of loads that overlap, the last one begun is shown.
let acting = 0;
let placedAt = 0; // Where the page was left for the reader. Anywhere else, they have scrolled.
let queue = Promise.resolve();

// Changing the page

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-keep]") || old.isEqualNode(fresh)) return;
  // The reader opens and closes things, unless one becomes something else, as a call does when it fails.
  if (fresh.open && old.className !== fresh.className) old.open = true;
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

function show(page, millis) {
  const focused = document.activeElement;
  const aims = new Map(buttons().map((button) => [button, aimOf(button)]));
  const typed = fields().filter((field) => field.matches("textarea") && field.value !== field.defaultValue);
  document.title = page.title;
  morph(document.body, page.body);
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
  const lost = typed.filter((field) => !field.isConnected).map((field) => field.value);
  if (lost.length) refuse(`What you were typing in has left the page. You wrote: ${lost.join("\n\n")}`);
  restoreTyped();
  for (const button of buttons()) {
    if (aims.get(button) !== aimOf(button)) settledAt.set(button, Date.now() + millis);
  }
  markUnsettled();
  shownAt = Date.now();
}

function refuse(reason, form) {
  const place = form?.querySelector("[data-refusal]") ?? byId("refusal");
  for (const each of [place, byId("refusal")]) each.replaceChildren();
  if (!reason) return;
  const notice = Object.assign(document.createElement("p"), { className: "notice warn prose", textContent: reason });
  place.append(reason instanceof Node ? reason : notice);
  place.scrollIntoView({ block: "nearest" });
}

function report(trouble) {
  if (byId("connection").textContent !== trouble) byId("connection").textContent = trouble;
  if (!trouble) return;
  shownAt = 0;
  for (const badge of all("[data-now]")) {
    Object.assign(badge, { className: "badge dot", textContent: trouble === NO_DAEMON ? badge.dataset.now : "Unknown" });
  }
}

// A button that has just appeared, moved or changed its meaning takes no click: that was aimed at something else.

const settledAt = new WeakMap();
const buttons = () => all("form[method=post] button");
let settling;

function aimOf(button) {
  const { x, y } = button.getBoundingClientRect();
  const hidden = [...button.form.querySelectorAll("[type=hidden]")].map((field) => field.value);
  return [Math.round(x), Math.round(y), button.form.getAttribute("action"), button.value, hidden].join();
}

function markUnsettled() {
  for (const button of buttons()) button.ariaDisabled = settledAt.get(button) > Date.now() ? "true" : null;
  clearTimeout(settling);
  if (document.querySelector("button[aria-disabled]")) settling = setTimeout(markUnsettled, 100);
}

// What is typed stays with the tab until its form is accepted, so it outlasts Back, a reload and a link.

const fields = () => all("form[method=post] :is(textarea, select, input:not([type=hidden], [type=checkbox]))");

function storedAs(field) {
  const { pathname, searchParams } = new URL(field.form.getAttribute("action"), location);
  for (const name of ["token", "scope", "seen"]) searchParams.delete(name);
  searchParams.sort();
  return `${pathname}?${searchParams}#${field.name}`;
}

function restoreTyped() {
  for (const field of fields()) {
    const typed = sessionStorage.getItem(storedAs(field));
    if (typed === null || typed === field.value) continue;
    field.value = typed;
    field.closest("details")?.setAttribute("open", "");
  }
}

// Following the log

async function load(url, options = { headers: NO_START }) {
  const mine = ++loads;
  const response = await fetch(url, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { response, page, current: mine === loads };
}

const entriesOf = (page) => page.querySelector("[data-pin]");
const pin = () => history.replaceState(null, "", entriesOf(document).dataset.pin);
const isFollowing = () => entriesOf(document) && !new URLSearchParams(location.search).has("turn");

async function refresh() {
  const { response, page, current } = await load(location.href);
  // A daemon that is restarting is no reason to take the page away, but a forgotten session is.
  if (!current || !(response.ok || response.status === 404)) return;
  const scrolled = scrollY > 0 && scrollY !== placedAt;
  const entries = entriesOf(document)?.id;
  if (scrolled && isFollowing() && response.ok && entriesOf(page)?.id !== entries) {
    pin();
    return refresh();
  }
  const end = () => document.documentElement.scrollHeight - innerHeight;
  const atEnd = isFollowing() && scrollY > 0 && scrollY > end() - 8;
  show(page, SETTLE_MILLIS.unasked);
  if (atEnd) scrollTo(0, end());
  revealOtherTurn(entries);
  if (!scrolled) placedAt = scrollY;
}

async function watch() {
  const began = Date.now();
  const { watch: address, revision } = document.body.dataset;
  if (address && !document.hidden && !acting) {
    let trouble = "";
    try {
      const now = await (await fetch(address)).json();
      if (now.error) trouble = NO_DAEMON;
      else if (!acting && (now.revision !== revision || Date.now() - shownAt > STALE_MILLIS)) await refresh();
    } catch {
      trouble = STOPPED;
    }
    report(trouble);
  }
  // A costly page is asked for less often, so that an open tab never keeps the daemon busy.
  setTimeout(watch, Math.min(POLL_MILLIS + 8 * (Date.now() - began), SLOWEST_POLL_MILLIS));
}

// Links and forms

function revealCurrentTurn() {
  const row = document.querySelector(".scrolls [aria-current]");
  const box = row?.parentElement;
  if (row && (row.offsetTop < box.scrollTop || row.offsetTop + row.offsetHeight > box.scrollTop + box.clientHeight)) {
    box.scrollTop = row.offsetTop - box.clientHeight / 2;
  }
}

function revealOtherTurn(former) {
  if (former !== entriesOf(document)?.id && byId("turn")?.getBoundingClientRect().y < 0) byId("turn").scrollIntoView();
}

// The place that has the most of the different words near it.
function revealMatch() {
  const marks = all(".found mark").slice(0, 500).map((mark) => ({ mark, y: mark.getBoundingClientRect().y }));
  const near = ({ y }) => marks.filter((each) => each.y >= y && each.y < y + 60);
  const score = (place) => new Set(near(place).map(({ mark }) => mark.textContent.toLowerCase())).size;
  const best = marks.toSorted((one, other) => score(other) - score(one))[0];
  (best?.mark ?? document.querySelector(".found"))?.scrollIntoView({ block: best ? "center" : "start" });
}

// One at a time and in order, so that each of several quick key presses starts from the page that the last one gave.
function act(action) {
  acting++;
  queue = queue.then(action).catch(() => report(STOPPED)).finally(() => acting--);
}

const problemOf = ({ response, page }) =>
  page.getElementById("problem") ?? (response.status === 403 ? STOPPED : page.body.textContent);

async function follow(link) {
  const answer = await load(link.getAttribute("href"));
  if (answer.response.status === 503) return report(NO_DAEMON);
  refuse(!answer.response.ok && problemOf(answer));
  if (!answer.response.ok) return;
  const known = link.closest(".more") && new Set(all("main a"));
  const entries = entriesOf(document)?.id;
  history.pushState(null, "", answer.response.url);
  show(answer.page, SETTLE_MILLIS.asked);
  revealCurrentTurn();
  if (known) all("main a").find((each) => !known.has(each))?.focus();
  revealOtherTurn(entries);
  placedAt = scrollY;
}

async function send(form, address, body) {
  const answer = await load(address, { method: "POST", body });
  const { ok, url } = answer.response;
  refuse(!ok && problemOf(answer), form);
  shownAt = 0; // A refusal may mean that the page is out of date.
  if (!ok) return;
  form.reset();
  if (new URL(url).pathname !== location.pathname) {
    document.body.inert = true;
    return location.assign(url);
  }
  history.replaceState(null, "", url);
  show(answer.page, SETTLE_MILLIS.asked);
}

addEventListener("click", (event) => {
  const { target, detail: clicks } = event;
  const button = target.closest("form[method=post] button");
  if (button && (clicks > 1 || (clicks && button.ariaDisabled))) {
    if (clicks === 1) refuse("The page had just changed, so that click did nothing.");
    return event.preventDefault();
  }
  if (button?.type === "reset" && !confirm("Discard what you typed?")) return event.preventDefault();
  if (target.closest("#refusal") && getSelection().isCollapsed) byId("refusal").replaceChildren();
  // Whoever opens a call is reading this turn, which the next one must not replace.
  if (target.closest("[data-pin] summary") && isFollowing()) pin();
  const link = target.closest("a[data-swap]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  act(() => follow(link));
});

const sending = new WeakSet();
addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[method=post]")) return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const address = form.getAttribute("action");
  act(() => send(form, address, body).finally(() => sending.delete(form)));
});

addEventListener("input", ({ target }) => {
  if (fields().includes(target)) sessionStorage.setItem(storedAs(target), target.value);
});

addEventListener("reset", ({ target }) => {
  for (const field of fields()) if (field.form === target) sessionStorage.removeItem(storedAs(field));
});

addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = () => document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!target()) return;
  event.preventDefault();
  if (target().matches("input")) target().select();
  else act(() => target().hasAttribute("href") && follow(target()));
});

addEventListener("popstate", () => {
  act(async () => {
    const { response, page } = await load(location.href);
    if (response.ok) show(page, SETTLE_MILLIS.asked);
    revealCurrentTurn();
  });
});

addEventListener("pageshow", () => (document.body.inert = false));

// Where the server chose all projects, it would choose again once this one has a session.
const opened = new URL(location);
if (document.body.dataset.scope) opened.searchParams.set("scope", document.body.dataset.scope);
history.replaceState(null, "", opened);
for (const button of buttons()) settledAt.set(button, Date.now() + SETTLE_MILLIS.asked);
markUnsettled();
restoreTyped();
revealCurrentTurn();
revealMatch();
watch();
