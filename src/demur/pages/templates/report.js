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

async function draw(plot) {
  if (!undrawn.delete(plot)) return;
  const { data, layout } = JSON.parse(plot.firstElementChild.textContent);
  await Plotly.newPlot(plot, data, layout, { displayModeBar: false, responsive: true });
  plot.on("plotly_click", ({ points }) => openers[plot.dataset.opens]?.(points[0].customdata));
}

// A plot is drawn as it nears the screen, so that a large page opens at once.
const undrawn = new Set(document.querySelectorAll(".plot"));
const watcher = new IntersectionObserver(async (entries) => {
  for (const entry of entries) if (entry.isIntersecting) await draw(entry.target);
}, { rootMargin: "300px" });
undrawn.forEach((plot) => watcher.observe(plot));
window.addEventListener("beforeprint", () => undrawn.forEach(draw));

document.addEventListener("click", ({ target }) => {
  if (target.dataset.row) openReport(Number(target.dataset.row));
  if (target.id === "close") drawer.hidden = true;
});
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") drawer.hidden = true;
});
