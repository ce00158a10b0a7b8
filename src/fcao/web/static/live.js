// Keeps the page up to date, and sends the reader's answers. The token is in the address, and in no cookie.
const token = new URLSearchParams(location.search).get("token");
const TOO_SOON_MS = 700;
const tell = (id, text) => (document.getElementById(id).textContent = text);
let stream, refreshing, isStale, noticeTimer, settlingTimer;

// Changes only what differs, so that scrolling, focus, folds and half-typed text stay as they are.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-own") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (["open", "aria-busy"].includes(name) || value === old.getAttribute(name)) continue;
    value === null ? old.removeAttribute(name) : old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  const kept = new Map();
  for (const child of [...old.children].filter((one) => one.id)) {
    wanted.has(child.id) ? kept.set(child.id, child) : child.remove();
  }
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const isAlike = next && !next.id && next.nodeName === child.nodeName;
    const match = child.id ? kept.get(child.id) : isAlike && next;
    // To move a node would take its focus, so what is nameless and in its way goes.
    while (match && next !== match && !next.id) {
      const gone = next;
      next = next.nextSibling;
      gone.remove();
    }
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match || child, next);
    if (match) morph(match, child);
  }
  while (next) {
    const gone = next;
    next = next.nextSibling;
    gone.remove();
  }
}

function update(fresh) {
  const asks = () => [...document.querySelectorAll(".ask")].map((ask) => ask.id).join();
  const [before, focused] = [asks(), document.activeElement];
  document.title = fresh.title;
  morph(document.querySelector("main"), fresh.querySelector("main"));
  showVersion();
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  // A click that was meant for what stood there before must not answer what has taken its place.
  if (asks() !== before) {
    document.body.classList.add("settling");
    clearTimeout(settlingTimer);
    settlingTimer = setTimeout(() => document.body.classList.remove("settling"), TOO_SOON_MS);
  }
}

async function refresh() {
  isStale = true;
  if (refreshing) return;
  refreshing = true;
  try {
    while (isStale) {
      isStale = false;
      update(new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html"));
    }
  } catch {
    showOffline();
  } finally {
    refreshing = false;
  }
}

function showOffline() {
  tell("offline", "Not connected, so this page may be out of date. Is fcao ui still running?");
}

// A browser allows few connections to one server, so only a page in sight keeps one.
function follow() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(`/events${location.search}`);
  stream.onopen = () => tell("offline", "");
  stream.onerror = showOffline;
  stream.onmessage = refresh;
}

function notify(text) {
  tell("notice", text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => tell("notice", ""), 3000 + 100 * text.length);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.action) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  try {
    const body = JSON.stringify(Object.fromEntries(new FormData(form)));
    const answer = await (await fetch(`${form.dataset.action}&token=${token}`, { method: "POST", body })).json();
    notify(answer.error ? `Not done: ${answer.error.message}` : answer.message);
    if (!answer.error) form.reset();
  } catch {
    showOffline();
  }
  form.ariaBusy = null;
  refresh();
});

document.addEventListener("visibilitychange", follow);
follow();
