// Sorts and filters the table of ranks.
"use strict";
{
  const table = document.getElementById("ranks");
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headings = [...table.tHead.rows[0].cells];
  const byName = new Intl.Collator("en", { numeric: true }).compare;

  const sort = (column) => {
    const rising = headings[column].ariaSort !== "ascending";
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[column].setAttribute("aria-sort", rising ? "ascending" : "descending");
    const keyed = rows.map((row) => ({ row, value: row.cells[column].dataset.v, text: row.cells[column].textContent }));
    keyed.sort((a, b) => {
      const unknownLast = (a.value === undefined) - (b.value === undefined);
      return unknownLast || (rising ? 1 : -1) * (a.value - b.value || byName(a.text, b.text));
    });
    body.replaceChildren();
    keyed.forEach(({ row }) => body.append(row));
  };

  const filter = (text) => {
    const wanted = text.trim().toLowerCase();
    for (const row of rows) {
      const [rank, host] = [0, 1].map((column) => row.cells[column].textContent.toLowerCase());
      row.hidden = !rank.includes(wanted) && !host.includes(wanted);
    }
    const shown = rows.filter((row) => !row.hidden).length;
    const counts = [shown, rows.length].map((count) => count.toLocaleString("en"));
    document.getElementById("shown").textContent = wanted ? counts.join(" of ") : "";
  };

  headings.forEach((heading, column) => heading.addEventListener("click", () => sort(column)));
  document.getElementById("filter").addEventListener("input", (event) => filter(event.target.value));
}
