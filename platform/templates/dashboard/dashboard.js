// Keys and live filters. Every page works without them, and no text is made into markup here.

/** @param {string} selector @returns {HTMLElement[]} */
const all = (selector) => [...document.querySelectorAll(selector)].filter((it) => it instanceof HTMLElement);

/** Moves the focus along the rows of a list. @param {number} step */
function move(step) {
  const rows = all("[data-row]");
  const at = rows.findIndex((row) => row === document.activeElement);
  rows[Math.max(0, Math.min(rows.length - 1, at + step))]?.focus();
}

/** Does what the element that has this key is for. @param {HTMLElement} element */
function press(element) {
  if (element instanceof HTMLInputElement && element.type === "search") return element.select();
  element.click();
  if (element.matches("[type=radio]")) document.getElementById("reason")?.focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const hasModifier = event.ctrlKey || event.metaKey;
  if (target instanceof HTMLElement && target.matches("input:not([type=radio], [type=checkbox]), textarea, select")) {
    if (key === "Escape") target.blur();
    else if (key === "Enter" && hasModifier) target.closest("form")?.requestSubmit();
    else if (key === "ArrowDown" && target.matches("[type=search]")) move(1);
    else return;
  } else if (event.metaKey || event.ctrlKey !== event.altKey) {
    // Ctrl with Alt is how some keyboards type a bracket.
    return;
  } else {
    const owner = all("[data-key]").find((it) => it.dataset.key === key);
    if (owner) press(owner);
    else if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
    else if (key === "x") all("tr:focus-within [name=finding]")[0]?.click();
    else return;
  }
  event.preventDefault();
});

/** @param {string} selector @returns {HTMLInputElement[]} */
const inputs = (selector) => all(selector).filter((it) => it instanceof HTMLInputElement);

/** Has the box of the list's head say whether every row is selected. */
function showSelection() {
  for (const box of inputs("#all")) box.checked = inputs("[name=finding]").every((it) => it.checked);
}

document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement && target.id === "all") {
    for (const box of inputs("[name=finding]")) box.checked = target.checked;
  }
  showSelection();
});

let pending = new AbortController();
let reason = "";

/** Replaces the list with the server's for this form, and keeps the focus. @param {HTMLFormElement} form */
async function refresh(form) {
  const fields = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
  const address = `${location.pathname}?${new URLSearchParams(fields.filter(([, value]) => value))}`;
  pending.abort();
  const { signal } = (pending = new AbortController());
  try {
    if (!form.closest("#findings, #routes")) return location.assign(address);
    const answer = await fetch(address, { signal });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!page.querySelector("#results")) return location.assign(address);
    // What was typed and chosen stays, also past a search that matches nothing.
    reason = document.querySelector("textarea")?.value ?? reason;
    page.querySelector("textarea")?.replaceChildren(reason);
    const chosen = new Set(inputs("#results :checked").map((it) => it.value));
    for (const part of ["#results", ".tally"]) {
      document.querySelector(part)?.replaceChildren(...(page.querySelector(part)?.childNodes ?? []));
    }
    for (const box of inputs("#results [name]")) box.checked = chosen.has(box.value);
    showSelection();
    history.replaceState(null, "", address);
  } catch {
    if (!signal.aborted) location.assign(address);
  }
}

for (const form of document.forms) {
  if (!form.hasAttribute("data-live")) continue;
  form.addEventListener("input", () => refresh(form));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    await refresh(form);
    move(1);
  });
}

for (const link of all("[data-slow]")) {
  link.addEventListener("click", () => link.replaceChildren(link.dataset.slow ?? ""));
}

for (const time of document.querySelectorAll("time")) {
  time.title = new Date(time.dateTime).toLocaleString();
}
