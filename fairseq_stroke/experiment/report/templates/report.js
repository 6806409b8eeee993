"use strict";
// The document holds one page of rows at a time, and users' text enters it only as text nodes.
const PAGE_SIZE = 25;
const MAX_ANNOTATED_LENGTH = 8;
const getElement = (id) => document.getElementById(id);
const { systems, languages, rows } = JSON.parse(getElement("data").textContent);
// An OOV word is [text, training count, strokes], and any other word is a string.
const isOov = Array.isArray;
let matchingRows = rows;
let pageStart = 0;

function createElement(tag, children, properties = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function computeGain(row) {
  return row.chrf[getElement("system").value] - row.chrf[0];
}

function renderWord(word) {
  if (!isOov(word)) return word;
  const [text, count, strokes] = word;
  const mark = createElement("mark", [text], { title: `seen ${count} times in training` });
  // An annotated word cannot wrap, so a long one would widen the table.
  if (!strokes || text.length > MAX_ANNOTATED_LENGTH) return mark;
  return createElement("ruby", [mark, createElement("rt", [strokes])]);
}

function renderRow(row) {
  const [source, target] = languages.map((lang) => ({ lang }));
  const outputs = row.outputs.flatMap((text, index) => [
    createElement("dt", [systems[index]]),
    createElement("dd", [text], target),
  ]);
  const location = row.location + (row.isInTraining ? "\nin training" : "");
  const gain = computeGain(row);
  return createElement("tr", [
    createElement("td", [location], { className: "location" }),
    createElement("td", row.words.flatMap((word) => [renderWord(word), " "]), source),
    createElement("td", row.references.map((text) => createElement("div", [text])), target),
    createElement("td", [createElement("dl", outputs)]),
    createElement("td", [(gain > 0 ? "+" : "") + gain.toFixed(1)], { className: "gain" }),
  ]);
}

function showPage(start) {
  pageStart = start;
  const pageRows = matchingRows.slice(start, start + PAGE_SIZE);
  getElement("sentences").tBodies[0].replaceChildren(...pageRows.map(renderRow));
  const range = pageRows.length ? `${start + 1}–${start + pageRows.length}` : "0";
  getElement("count").textContent = `${range} of ${matchingRows.length}`;
  getElement("previous").disabled = start === 0;
  getElement("next").disabled = start + PAGE_SIZE >= matchingRows.length;
}

const normalizeText = (text) => text.normalize("NFKC").toLowerCase();

function applyFilters() {
  const query = normalizeText(getElement("search").value.trim());
  const requiresOov = getElement("rare").checked;
  const direction = Number(getElement("order").value);
  matchingRows = rows.filter(
    (row) => row.searchText.includes(query) && (!requiresOov || row.words.some(isOov)),
  );
  if (direction) {
    const gains = new Map(matchingRows.map((row) => [row, computeGain(row)]));
    matchingRows.sort((first, second) => direction * (gains.get(first) - gains.get(second)));
  }
  showPage(0);
}

for (const row of rows) {
  const words = row.words.map((word) => (isOov(word) ? word[0] : word));
  const texts = [row.source, words.join(""), words.join(" "), ...row.references, ...row.outputs];
  row.searchText = normalizeText(texts.join("\n"));
}
getElement("system").append(...systems.map((name, value) => createElement("option", [name], { value })));
getElement("system").value = Math.max(0, systems.indexOf(getElement("system").dataset.initial));
for (const id of ["search", "order", "system", "rare"]) {
  getElement(id).addEventListener("input", applyFilters);
}
getElement("previous").addEventListener("click", () => showPage(pageStart - PAGE_SIZE));
getElement("next").addEventListener("click", () => showPage(pageStart + PAGE_SIZE));
for (const details of document.querySelectorAll(".actions details")) {
  details.addEventListener("toggle", () => {
    if (!details.open) return;
    const textArea = details.querySelector("textarea");
    textArea.select();
    // If the browser denies clipboard access, the text stays selected.
    navigator.clipboard?.writeText(textArea.value).catch(() => {});
  });
}
applyFilters();
