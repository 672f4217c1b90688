"use strict";
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "descending" ? 1 : -1;
    const compare = (a, b) =>
      heading.className ? (a.dataset.value ?? -1) - (b.dataset.value ?? -1) : a.textContent.localeCompare(b.textContent);
    const column = heading.cellIndex;
    for (const row of [...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column]))) body.append(row);
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
  });
}
