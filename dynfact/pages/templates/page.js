const form = document.querySelector("form");

function filter() {
  const kind = form.kind.value, text = form.text.value.toLowerCase();
  let total = 0;
  for (const section of document.querySelectorAll("section")) {
    const before = total;
    for (const chunk of section.querySelectorAll(".chunk")) {
      let shown = 0;
      for (const row of chunk.children) {
        const keep = (!kind || row.classList.contains(kind)) && (!text || row.textContent.toLowerCase().includes(text));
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

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
filter();
