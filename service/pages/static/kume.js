// The pages act through the JSON API, and then load the page of whatever they made.
"use strict";

const find = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function complain(message) {
  Object.assign(find("#problem"), { textContent: message, hidden: !message });
}

async function call(path, options) {
  const response = await fetch(location.origin + path, options);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

async function create(kind, body, control, query = "") {
  complain("");
  control.disabled = true;
  try {
    const made = await call(`/${kind}${query}`, { method: "POST", body: body instanceof File ? body : JSON.stringify(body) });
    location.assign(`/ui/${kind}/${made.id}`);
  } catch (error) {
    complain(error.message);
  } finally {
    control.disabled = false;
  }
}

function onSubmit(selector, kind, bodyOf) {
  find(selector)?.addEventListener("submit", (event) => {
    event.preventDefault();
    create(kind, bodyOf(new FormData(event.target)), find("button", event.target));
  });
}

function setUpUploads(drop) {
  async function upload(file) {
    if (!file) return;
    const query = new URLSearchParams(find("#reading").value);
    query.set("name", file.name);
    const title = find("strong", drop), invitation = title.textContent;
    title.textContent = `Reading ${file.name}…`;
    await create("datasets", file, find("#file"), `?${query}`);
    title.textContent = invitation;
    find("#file").value = "";
  }
  find("#file").addEventListener("change", (event) => upload(event.target.files[0]));
  for (const type of ["dragover", "dragleave", "drop"]) {
    drop.addEventListener(type, (event) => {
      event.preventDefault();
      drop.classList.toggle("over", type === "dragover");
      if (type === "drop") upload(event.dataTransfer.files[0]);
    });
  }
}

function dataChoices() {
  const form = find("#choices"), chosen = new FormData(form), truth = chosen.get("truth") || null;
  if (form.hidden) return {};
  // Until the user changes a tick, the service chooses, as it knows what each metric and algorithm can use.
  const features = form.dataset.ticked ? chosen.getAll("features").filter((name) => name !== truth) : null;
  return { features, truth, metric: chosen.get("metric"), preprocess: { scale: chosen.get("scale"), missing: chosen.get("missing") } };
}

function setUpForms(dataset) {
  const algorithm = find("#algorithm");
  const showFields = () => all("fieldset").forEach((set) => (set.hidden = set.disabled = set.dataset.algorithm !== algorithm.value));
  algorithm.addEventListener("change", showFields);
  showFields();
  find("#choices").addEventListener("change", ({ target, currentTarget: form }) => {
    if (target.name === "features") form.dataset.ticked = "yes";
    if (target.name !== "metric" || form.dataset.ticked) return;
    all("[data-spare]").forEach((box) => (box.checked = "categories" in target.selectedOptions[0].dataset));
  });
  onSubmit("#run", "jobs", (fields) => {
    const filled = [...fields].filter(([, value]) => value !== "");
    const params = Object.fromEntries(filled.map(([name, value]) => [name, isNaN(value) ? value : Number(value)]));
    return { dataset, algorithm: algorithm.value, params, min_cluster_size: Number(find("#least").value || 1), ...dataChoices() };
  });
  onSubmit("#compare", "comparisons", (fields) => ({
    datasets: [dataset],
    algorithms: fields.getAll("algorithms"),
    snr_db: fields.get("snr_db").split(/[, ]+/).filter(Boolean).map(Number),
    repeats: Number(fields.get("repeats") || 1),
    ...dataChoices(),
  }));
}

async function watch(panel) {
  for (;;) {
    try {
      const work = await call(`${panel.dataset.watch}?wait=0.5`);
      if (!["queued", "running"].includes(work.status)) return location.reload();
      const doing = work.runs ? `${work.runs_ended} of ${work.runs} runs have ended` : work.status;
      find("progress", panel).value = work.progress;
      find("#doing").textContent = work.notice ?? (work.compiling ? "Compiling this algorithm, which happens only once…" : doing);
      complain("");
    } catch (error) {
      complain(error.message);
      await new Promise((resume) => setTimeout(resume, 2000));
    }
  }
}

function showView(button) {
  const figure = button.closest("figure");
  all("button", figure).forEach((each) => each.setAttribute("aria-pressed", each === button));
  Object.assign(find("img", figure), { src: button.dataset.view, alt: `The ${button.textContent} view` });
}

function makeSortable(heading) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: heading.textContent });
  heading.replaceChildren(button);
  button.addEventListener("click", () => {
    const table = heading.closest("table"), sign = heading.ariaSort === "descending" ? 1 : -1;
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const amount = (row) => parseFloat(text(row).replace(/[,≈]/g, ""));
    const byAmount = (a, b) => isNaN(amount(a)) - isNaN(amount(b)) || sign * (amount(a) - amount(b)) || 0;
    const byText = (a, b) => sign * text(a).localeCompare(text(b), undefined, { numeric: true });
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort(heading.matches(".number") ? byAmount : byText));
    all("th", table).forEach((each) => (each.ariaSort = each === heading ? (sign > 0 ? "ascending" : "descending") : null));
  });
}

all("#drop").forEach(setUpUploads);
all("#choices").forEach((form) => setUpForms(form.dataset.dataset));
all("[data-watch]").forEach(watch);
all(".sortable th").forEach(makeSortable);
all("[data-view]").forEach((button) => button.addEventListener("click", () => showView(button)));
all("[data-post]").forEach((button) =>
  button.addEventListener("click", () => call(button.dataset.post, { method: "POST" }).catch((error) => complain(error.message))),
);
onSubmit("#pick", "comparisons", (fields) => ({ jobs: fields.getAll("jobs") }));
