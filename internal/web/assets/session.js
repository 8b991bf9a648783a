// Leaves a page once its reader is no longer signed in, as after a sign-out in another tab.
// What they had typed into a task comes back when they have signed in again.
"use strict";

{
  const { user, address, refresh } = document.body.dataset;
  if (address) history.replaceState(null, "", address); // so that a reload sends no form again

  const answer = document.getElementById("answer");
  const draft = answer && `draft ${user} ${answer.getAttribute("action")}`;
  if (draft && sessionStorage.getItem(draft)) {
    for (const [name, value] of new URLSearchParams(sessionStorage.getItem(draft))) {
      const field = answer.elements[name];
      if (field.type === "checkbox") field.checked = true;
      else field.value = value;
    }
    sessionStorage.removeItem(draft);
  }

  let leaving = false;
  const check = async () => {
    if (document.hidden) return;
    const reply = await fetch("/signed-in", { signal: AbortSignal.timeout(30000) }).catch(() => null);
    const now = reply?.ok ? await reply.text().catch(() => user) : reply?.status === 401 ? "" : user;
    if (now === user || leaving) return;
    leaving = true;
    if (draft) sessionStorage.setItem(draft, new URLSearchParams(new FormData(answer)));
    location.replace(location.pathname + location.search);
  };
  const watch = () => setTimeout(() => check().finally(watch), 2000);
  // A page that keeps itself fresh finds out by that.
  if (!refresh) {
    watch();
    document.addEventListener("visibilitychange", check);
  }

  // The list follows each choice at once, so that the filters never say other than the rows.
  document.getElementById("sieve")?.addEventListener("change", ({ target }) => target.matches("select") && target.form.requestSubmit());
}
