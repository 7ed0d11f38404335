// @ts-check
const form = /** @type {HTMLFormElement} */ (document.getElementById("filters"));
const counter = /** @type {HTMLElement} */ (document.getElementById("shown"));
const articles = [...document.querySelectorAll("article")];

function filter() {
  const chosen = new FormData(form);
  const words = String(chosen.get("words")).toLowerCase();
  for (const article of articles) {
    article.hidden =
      !(article.textContent ?? "").toLowerCase().includes(words) ||
      ["target", "rule", "severity", "change"].some((key) => chosen.get(key) && chosen.get(key) !== article.dataset[key]);
  }
  const findings = articles.filter((article) => article.closest("main"));
  counter.textContent = `${findings.filter((article) => !article.hidden).length} of ${findings.length}`;
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
filter();
