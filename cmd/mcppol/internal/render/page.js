// @ts-check
// The address is the page's whole state: #?change=text is a filter, and #f-ID an entry.
const form = /** @type {HTMLFormElement} */ (document.getElementById("filters"));
const controls = /** @type {(HTMLInputElement | HTMLSelectElement)[]} */ ([...form.elements]);
const mostMarked = 200;

// Each section's rows or cards, with their text as it is searched.
const sections = [.../** @type {NodeListOf<HTMLDetailsElement>} */ (document.querySelectorAll("main > details"))].map((element) => ({
  element,
  counter: /** @type {HTMLElement} */ (element.querySelector(".count")),
  items: [.../** @type {NodeListOf<HTMLElement>} */ (element.querySelectorAll("[data-target]"))].map((item) => ({
    item,
    text: (item.textContent ?? "").toLowerCase(),
  })),
}));

/** @param {Element} element */
function unfoldAround(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) fold.open = true;
}

/** @param {Element} item @param {string[]} words */
function mark(item, words) {
  const pattern = new RegExp(`(${words.map((word) => word.replace(/[^\w]/g, "\\$&")).join("|")})`, "i");
  const walker = document.createTreeWalker(item, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  for (const text of texts.filter((node) => pattern.test(node.data))) {
    const pieces = text.data.split(pattern).map((piece, i) => (i % 2 ? Object.assign(document.createElement("mark"), { textContent: piece }) : piece));
    if (text.parentElement) unfoldAround(text.parentElement);
    text.replaceWith(...pieces);
  }
}

/** @param {URLSearchParams} chosen */
function filter(chosen) {
  for (const old of document.querySelectorAll("mark")) old.replaceWith(...old.childNodes);
  document.body.normalize();
  const words = (chosen.get("words") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const wanted = [...chosen].filter(([key, value]) => key !== "words" && value);
  const isFiltered = words.length + wanted.length > 0;
  let marked = 0;
  for (const { element, counter, items } of sections) {
    let shown = 0;
    for (const { item, text } of items) {
      // An item has a line for each of its values. A target's row has no rule, and is not filtered by one.
      const fits = wanted.every(([key, value]) => item.dataset[key]?.split("\n").includes(value) ?? true);
      item.hidden = !fits || !words.every((word) => text.includes(word));
      if (item.hidden) continue;
      shown++;
      if (words.length > 0 && marked++ < mostMarked) mark(item, words);
    }
    counter.textContent = shown === items.length ? `${shown}` : `${shown} of ${items.length}`;
    if (isFiltered && shown > 0) element.open = true;
  }
  document.body.classList.toggle("filtered", isFiltered);
}

function follow() {
  const chosen = new URLSearchParams(location.hash.startsWith("#?") ? location.hash.slice(2) : "");
  for (const control of controls) control.value = chosen.get(control.name) ?? "";
  filter(chosen);
  const entry = document.getElementById(location.hash.slice(1));
  if (entry) {
    unfoldAround(entry);
    entry.scrollIntoView();
  }
}

form.addEventListener("input", () => {
  const chosen = new URLSearchParams(controls.filter((control) => control.value).map((control) => [control.name, control.value]));
  history.replaceState(null, "", `#?${chosen}`);
  filter(chosen);
});
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", follow);
addEventListener("pageshow", follow);
addEventListener("beforeprint", () => sections.forEach(({ element }) => (element.open = true)));

// Folding a section from its sticky title would otherwise leave the reader far below it.
for (const { element } of sections) {
  element.firstElementChild?.addEventListener("click", () => {
    if (element.open && element.getBoundingClientRect().top < 0) scrollBy(0, element.getBoundingClientRect().top);
  });
}
follow();
