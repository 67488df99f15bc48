// A verdict must go to the answer that its labeller read.
(() => {
  // So the page does not refresh by itself, as it would when somebody else labels the same case.
  const holdStill = () => delete document.getElementById("page").dataset.revision;
  holdStill();
  document.addEventListener("page:shown", () => {
    holdStill();
    scrollTo(0, 0);
  });

  document.addEventListener("keydown", (event) => {
    if (event.target.name === "note" && event.key === "Enter") event.target.blur();
    // A key that is held down gives one verdict, not one for each answer that follows.
    if (event.repeat && !event.target.matches("input")) {
      if (event.key.length === 1 || event.key === "Enter") event.stopImmediatePropagation();
      if (event.target.matches("button") && event.key === "Enter") event.preventDefault();
    }
  }, true);
})();
