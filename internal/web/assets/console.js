// Keeps a page fresh: it fetches the page again, and swaps in each [data-live] region that has changed.
// Every page works without this.
"use strict";

// The server writes times in this zone.
document.cookie = `bose_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

const period = 2000;
const address = document.body.dataset.refresh;
const shown = new Map(); // each region's signature, as the server last sent it

// A form's key differs on every fetch, and means no change.
function signature(region) {
  const copy = region.cloneNode(true);
  copy.querySelectorAll("input[name=key]").forEach((key) => key.remove());
  return copy.innerHTML;
}

// A region is left alone while somebody fills in a form there, ticks its rows, or selects its text.
function inUse(region) {
  const selection = getSelection();
  return region.querySelector("details.action[open], .pick:checked") || (!selection.isCollapsed && region.contains(selection.anchorNode));
}

const typedFields = (part) => [...part.querySelectorAll(".panel :is(input, textarea)[id]")].filter((field) => field.value !== field.defaultValue);

const focusable = "a, button, summary, [tabindex]";
const identity = (element) => [element.id, element.getAttribute("href"), element.form?.action, element.textContent].join();

async function swap(region, fresh) {
  const content = document.importNode(fresh, true);
  // The old picture stays until the new one has been drawn.
  await Promise.allSettled([...content.querySelectorAll("img")].map((img) => img.decode()));
  if (inUse(region)) return;
  shown.set(region.id, signature(fresh));
  const focused = region.contains(document.activeElement) && identity(document.activeElement);
  const following = region.scrollTop + region.clientHeight >= region.scrollHeight - 8;
  const before = [...region.querySelectorAll("[id]")].map(({ id, open, scrollTop }) => ({ id, open, scrollTop }));
  const typed = typedFields(region);
  region.replaceChildren(...content.childNodes);
  for (const { id, value } of typed) {
    const field = document.getElementById(id);
    if (field) field.value = value;
  }
  for (const { id, open, scrollTop } of before) {
    const element = document.getElementById(id);
    if (element) element.scrollTop = scrollTop;
    if (element && open) element.open = true;
  }
  [...region.querySelectorAll(focusable)].find((element) => identity(element) === focused)?.focus({ preventScroll: true });
  if (region.id === "picture") fitPicture(following);
  if (region.id === "sources") showMarks();
}

// A wide picture scrolls rather than shrink until it cannot be read. Its end is where the process stands.
function fitPicture(toEnd) {
  const frame = document.getElementById("picture");
  const img = frame.querySelector("img");
  const least = 0.6 * img.naturalWidth;
  if (least > frame.clientWidth) {
    img.classList.add("large");
    img.width = least;
  }
  if (toEnd) frame.scrollTop = frame.scrollHeight;
}

function showMarks() {
  for (const source of document.querySelectorAll(".source")) {
    const line = source.querySelector(".line.failed") ?? source.querySelector(".line.waiting");
    if (line && (line.offsetTop < source.scrollTop || line.offsetTop + line.offsetHeight > source.scrollTop + source.clientHeight)) {
      source.scrollTop = line.offsetTop - source.clientHeight / 3;
    }
  }
}

// Gives the time that the server took, or 0 if it did not answer.
async function refresh() {
  const began = performance.now();
  const reply = await fetch(address, { headers: { "Bose-Refresh": "1" }, signal: AbortSignal.timeout(30000) }).catch(() => null);
  if (reply && [401, 403, 404].includes(reply.status)) location.replace(address);
  const text = reply?.ok && (await reply.text().catch(() => null));
  const took = performance.now() - began;
  document.getElementById("stale").hidden = Boolean(text);
  if (!text) return 0;
  const page = new DOMParser().parseFromString(text, "text/html");
  await Promise.all([...document.querySelectorAll("[data-live]")].map((region) => {
    const fresh = page.getElementById(region.id);
    return fresh && signature(fresh) !== shown.get(region.id) ? swap(region, fresh) : null;
  }));
  return took;
}

// The first look comes early, to show what an action has done. A costly page is fetched less often.
async function keepFresh() {
  for (let pause = document.getElementById("notice") ? 400 : period; ; ) {
    await new Promise((wake) => setTimeout(wake, pause));
    pause = document.hidden ? period : Math.min(60000, Math.max(period, 10 * (await refresh())));
  }
}

function closePanels(except) {
  for (const panel of document.querySelectorAll("details.action[open]")) {
    // A stray click leaves a panel open once something is typed in it.
    if (panel.contains(except) || (except && typedFields(panel).length > 0)) continue;
    if (panel.contains(document.activeElement)) panel.querySelector("summary").focus();
    panel.open = false;
  }
}

document.addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && closePanels(null));
document.addEventListener("click", (event) => closePanels(event.target));

// The list follows the choice of a script at once, so that the filter never says other than the rows.
document.querySelector("#filter select")?.addEventListener("change", (event) => event.target.form.requestSubmit());

for (const picker of document.querySelectorAll("[data-picks]")) {
  picker.parentElement.hidden = false;
  picker.addEventListener("click", () => picker.showPicker());
  picker.addEventListener("change", () => (document.getElementById(picker.dataset.picks).value = picker.value));
}

// A double click must not send a form twice, and then be told that it came second.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method === "post" && event.timeStamp - form.sentAt < 3000) event.preventDefault();
  else form.sentAt = event.timeStamp;
});

document.querySelectorAll("[data-live]").forEach((region) => shown.set(region.id, signature(region)));
document.querySelector("#picture img")?.decode().then(() => fitPicture(true), () => {});
showMarks();
if (address) keepFresh();
