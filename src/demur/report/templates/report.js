const drawer = document.getElementById("drawer");
const opened = document.getElementById("opened");
let shards;

function show(content) {
  opened.replaceChildren(content);
  drawer.hidden = false;
  drawer.scrollTop = 0;
}

async function openReport(row) {
  shards ??= JSON.parse(document.getElementById("shards").textContent);
  const shard = shards.findLast((each) => each.first <= row);
  const bytes = Uint8Array.from(atob(shard.packed), (char) => char.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const template = document.createElement("template");
  // The template engine escaped this when the page was written.
  template.innerHTML = (await new Response(stream).json())[row] ?? "Left out, to keep the page small.";
  show(template.content);
}

const openers = {
  report: openReport,
  node: (index) => show(document.getElementById(`node-${index}`).content.cloneNode(true)),
};

// A plot is drawn as it nears the screen, so that a large page opens at once.
const watcher = new IntersectionObserver(async (entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    const { data, layout } = JSON.parse(target.firstElementChild.textContent);
    await Plotly.newPlot(target, data, layout, { displayModeBar: false, responsive: true });
    target.on("plotly_click", ({ points }) => openers[target.dataset.opens]?.(points[0].customdata));
  }
}, { rootMargin: "300px" });
document.querySelectorAll(".plot").forEach((plot) => watcher.observe(plot));

document.addEventListener("click", ({ target }) => {
  if (target.dataset.row) openReport(Number(target.dataset.row));
  if (target.id === "close") drawer.hidden = true;
});
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") drawer.hidden = true;
});
