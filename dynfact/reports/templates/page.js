const form = document.querySelector("form");
const sections = [...document.querySelectorAll("section")];
const rowsOf = new Map(sections.map((section) => [section, [...section.querySelectorAll(".row")]]));
const confidenceOf = (row) => Number(row.dataset.confidence ?? 100);
const ROWS_IN_A_CHUNK = 50;

// Each document's rows are put in order, and the documents by their least confident row.
function sort() {
  const byConfidence = (one, other) => (form.sorted.checked ? confidenceOf(one) - confidenceOf(other) : 0);
  const firstRows = new Map();
  for (const section of sections) {
    const rows = rowsOf.get(section).toSorted(byConfidence);
    section.querySelectorAll(".chunk").forEach((chunk, number) => {
      chunk.replaceChildren(...rows.slice(number * ROWS_IN_A_CHUNK, (number + 1) * ROWS_IN_A_CHUNK));
    });
    firstRows.set(section, rows[0] ?? section);
  }
  const inOrder = sections.toSorted((one, other) => byConfidence(firstRows.get(one), firstRows.get(other)));
  for (const section of inOrder) section.parentNode.append(section);
}

function filter() {
  const kind = form.kind.value, text = form.text.value.toLowerCase(), most = Number(form.most?.value || 100);
  let total = 0;
  for (const section of sections) {
    const before = total;
    for (const chunk of section.querySelectorAll(".chunk")) {
      let shown = 0;
      for (const row of chunk.children) {
        const keep = confidenceOf(row) <= most && (!kind || row.classList.contains(kind)) && (!text || row.textContent.toLowerCase().includes(text));
        row.hidden = !keep;
        shown += keep;
      }
      chunk.hidden = !shown;
      chunk.style.setProperty("--rows", shown);
      total += shown;
    }
    section.hidden = total === before;
  }
  form.querySelector("output").value = `${total.toLocaleString("en")} shown`;
}

form.sorted?.addEventListener("input", sort);
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
filter();
