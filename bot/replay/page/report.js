"use strict";

const PAGE = 15;
const [search, filter, matches, list, more] = ["search", "filter", "matches", "list", "more"].map(
  (id) => document.getElementById(id),
);
const issues = [...list.children].map((row) => ({ row, text: null }));
let where = {};
let limit = PAGE;

function fits(issue, words) {
  if (!Object.entries(where).every(([key, value]) => issue.row.dataset[key] === value)) {
    return false;
  }
  if (words.length) issue.text ??= issue.row.textContent.toLowerCase();
  return words.every((word) => issue.text.includes(word));
}

function update(newLimit = PAGE) {
  limit = newLimit;
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = issues.filter((issue) => fits(issue, words));
  const shown = new Set(found.slice(0, limit));
  for (const issue of issues) issue.row.toggleAttribute("hidden", !shown.has(issue));
  more.hidden = found.length <= limit;
  const [count, total] = [found.length, issues.length].map((n) => n.toLocaleString("en"));
  matches.textContent = `${count} of ${total}`;
  return found;
}

function narrow(newWhere, name) {
  where = newWhere;
  filter.hidden = !name;
  filter.textContent = name;
  filter.setAttribute("aria-label", `Remove the filter: ${name}`);
  update();
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-where]");
  if (!button) return;
  search.value = "";
  narrow(JSON.parse(button.dataset.where), button.dataset.name);
  document.getElementById("issues").scrollIntoView();
  filter.focus({ preventScroll: true });
});

filter.addEventListener("click", () => {
  narrow({}, "");
  matches.focus();
});

more.addEventListener("click", () => {
  const firstNew = limit;
  update(limit * 2 + PAGE)[firstNew].row.querySelector("summary").focus();
});

search.addEventListener("input", () => update());

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});

search.parentElement.hidden = false;
update();
