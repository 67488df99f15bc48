// Keeps the page current, and makes links and forms marked `data-quick` update it in place.
// Either way the whole page is fetched and htmx morphs it, so scroll, focus and typed text stay.
(() => {
  const POLL_MS = 1000;
  const pollUrl = document.currentScript.dataset.poll;
  const page = () => document.getElementById("page");
  let pending = null;
  let edited = null;
  let lastSent = null;
  let sendingEdits = false;

  async function show(url, { history: step, request = {}, resetForms = false } = {}) {
    pending?.abort();
    const mine = (pending = new AbortController());
    try {
      const response = await fetch(url, { ...request, signal: mine.signal });
      const text = await response.text();
      if (mine.signal.aborted) return;
      if (!response.headers.get("Content-Type")?.startsWith("text/html")) throw new Error("not a page");
      setOffline(false);
      if (step && (!request.method || response.redirected)) {
        history[response.url === location.href ? "replaceState" : step](null, "", response.url);
      }
      // It answers an earlier state of a form, whose newer one is about to be sent.
      if (edited) return;
      await htmx.swap({ text, sourceElement: page(), target: page(), select: "#page", swap: "outerMorph" });
      if (resetForms) document.querySelectorAll("form[data-quick]").forEach((form) => form.reset());
      document.dispatchEvent(new Event("page:shown"));
    } catch {
      // Only a page that polls tries again by itself, and none sends a form twice.
      const notice = request.method ? "Disconnected. That may not have been saved." : "Disconnected.";
      if (!mine.signal.aborted) setOffline(true, notice);
    } finally {
      if (pending === mine) pending = null;
    }
  }

  function setOffline(offline, notice = "Disconnected. Retrying…") {
    const badge = document.getElementById("offline");
    if (badge) badge.textContent = offline ? notice : "";
  }

  async function poll() {
    let stale = false;
    try {
      if (page().dataset.revision) {
        const response = await fetch(pollUrl);
        const revision = await response.text();
        setOffline(response.status === 401 || response.status === 502);
        stale = response.ok && revision !== page().dataset.revision;
        if (stale && !pending && !sendingEdits) await show(location.href);
      }
    } catch {
      setOffline(true);
    }
    setTimeout(poll, document.hidden ? 2 * POLL_MS : stale ? POLL_MS / 2 : POLL_MS);
  }

  function submit(form, submitter, step) {
    const data = new FormData(form, submitter);
    const url = new URL(submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? "", location.href);
    if (form.getAttribute("method") === "post") {
      // A second press must not abort a write whose answer has not arrived.
      if (form.ariaBusy) return;
      form.ariaBusy = "true";
      const request = { method: "POST", body: data };
      return show(url, { history: step, request, resetForms: true }).finally(() => (form.ariaBusy = null));
    }
    url.search = new URLSearchParams([...data].filter(([name, value]) => value !== "" || name === "value"));
    return show(url, { history: step });
  }

  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[data-quick]");
    if (!link || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const toTop = link.dataset.quick === "top";
    await show(link.href, { history: "pushState", resetForms: true });
    if (toTop) document.querySelector("[data-list]")?.scrollIntoView({ block: "start" });
  });

  document.addEventListener("submit", (event) => {
    if (!event.target.matches("[data-quick]")) return;
    event.preventDefault();
    submit(event.target, event.submitter, "pushState");
  });

  // The first key asks at once, and those that come before its answer are sent together after it.
  document.addEventListener("input", async (event) => {
    if (event.target.form?.dataset.quick !== "auto") return;
    edited = event.target;
    if (sendingEdits) return;
    sendingEdits = true;
    for (let field; (field = edited); ) {
      edited = null;
      if (!field.form?.checkValidity()) continue;
      // Typing or dragging in one field makes one step of history, not one per key.
      const gradual = field === lastSent && field.matches("input:not([type=checkbox], [type=radio])");
      lastSent = field;
      await submit(field.form, null, gradual ? "replaceState" : "pushState");
    }
    sendingEdits = false;
  });

  let shownUrl = location.href.split("#")[0];
  document.addEventListener("page:shown", () => (shownUrl = location.href.split("#")[0]));
  addEventListener("popstate", () => {
    if (location.href.split("#")[0] !== shownUrl) show(location.href, { resetForms: true });
  });
  document.documentElement.classList.add("scripted");
  setTimeout(poll, page().dataset.revision === "waiting" ? 0 : POLL_MS / 4);
})();
