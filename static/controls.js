// Keyboard shortcuts and small conveniences. Everything they do can be done without them.
(() => {
  // An element with `data-key` is clicked, or focused if it takes text, when that key is pressed.
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (event.target.matches("textarea, select, input:not([type=checkbox], [type=radio], [type=range])")) {
      if (event.key !== "Escape") return;
      event.preventDefault();
      return event.target.blur();
    }
    const target = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
    if (!target) return;
    event.preventDefault();
    if (target.matches("input, textarea")) target.focus();
    else target.click();
  });

  document.addEventListener("click", (event) => {
    const opener = event.target.closest("[data-opens]");
    if (opener) return document.getElementById(opener.dataset.opens).showModal();
    // A click anywhere in a row follows the row's own link, unless it was to select text.
    if (event.target.closest("a, button, input, label, summary") || String(getSelection())) return;
    event.target.closest("tr")?.querySelector("a.row-link")?.click();
  });

  // A slider and the number box that it names move together.
  document.addEventListener("input", (event) => {
    const twin = document.getElementById(event.target.dataset.twin);
    if (twin) twin.value = event.target.value;
  }, true);

  // A button with `data-needs="2"` waits for that many ticks in its form; "2+" takes more as well.
  function countTicks() {
    for (const button of document.querySelectorAll("button[data-needs]")) {
      const ticks = [...button.form.elements].filter((element) => element.checked).length;
      const needed = parseInt(button.dataset.needs);
      button.disabled = button.dataset.needs.endsWith("+") ? ticks < needed : ticks !== needed;
    }
  }

  let openRow = null;
  function followOpenCase() {
    const row = document.querySelector("tr[aria-current]");
    if (row?.id === openRow) return;
    // Closing the panel returns the keyboard to the row that was open.
    const focused = row ?? document.getElementById(openRow);
    focused?.scrollIntoView({ block: "nearest" });
    focused?.querySelector("a.row-link")?.focus({ preventScroll: true });
    document.querySelector(".panel")?.scrollTo(0, 0);
    openRow = row?.id;
  }

  // When a followed link has gone, or the page scrolls away from it, the keyboard goes on from the list or the heading.
  let followed = null;
  document.addEventListener("click", (event) => (followed = event.target.closest("a[data-quick]")?.dataset.quick), true);
  function keepFocus() {
    const astray = followed === "top" || (followed === "" && document.activeElement === document.body);
    followed = null;
    const start = astray && (document.querySelector("[data-list]") ?? document.querySelector("h1"));
    if (!start) return;
    start.tabIndex = -1;
    start.focus({ preventScroll: start.matches("[data-list]") });
  }

  document.addEventListener("change", countTicks);
  addEventListener("pageshow", countTicks);
  document.addEventListener("page:shown", countTicks);
  document.addEventListener("page:shown", followOpenCase);
  document.addEventListener("page:shown", keepFocus);
  followOpenCase();
})();
