// Plays sentences, saves corrections in place, and runs the keyboard pass. The pages also work without it.
const player = document.getElementById("player");
const problem = document.getElementById("problem");
const playhead = document.getElementById("playhead");
const pass = document.getElementById("pass");
const rows = () => [...document.querySelectorAll("[data-sentence]")];
const editor = () => document.getElementById("editor");
const undoable = [];
let current = document.querySelector("[data-sentence].chosen");
let started = false;
let playing = null;
let queue = Promise.resolve();

// Keys act in the order in which they were pressed, however slow the server is.
function inTurn(action) {
  queue = queue.then(action).catch((error) => {
    problem.textContent = error.message;
    problem.hidden = false;
  });
}

async function request(address, fields) {
  const body = fields && new URLSearchParams([["token", document.body.dataset.token], ...fields]);
  const response = await fetch(address, body && { method: "POST", body, redirect: "manual" });
  const page = document.createElement("template");
  page.innerHTML = await response.text();
  if (response.status >= 400) throw new Error(page.content.getElementById("message")?.textContent ?? response.statusText);
  return page.content;
}

async function refreshStanding() {
  document.getElementById("standing").replaceChildren(await request("/standing"));
}

// Playing

function choose(row) {
  if (row !== current) closeEditor();
  current?.classList.remove("chosen");
  current = row;
  row.classList.add("chosen");
  row.scrollIntoView({ block: "nearest" });
  if (!pass) return;
  history.replaceState(null, "", `${pass.dataset.address}#${row.id}`);
  sessionStorage.list = location.href;
}

function play(control) {
  playing = control;
  started = true;
  problem.hidden = true;
  player.src = control.dataset.play;
  player.play().catch(() => {}); // a newer play interrupted it; real failures raise "error"
  const row = control.closest("form") ? null : rowOf(control);
  if (row) choose(row);
}

function rowOf(control) {
  return rows().find((row) => row.querySelector("[data-play]").dataset.play === control?.dataset.play);
}

function playRow(row) {
  row?.querySelector("[data-play]").focus();
  if (row) play(row.querySelector("[data-play]"));
}

function step(by) {
  const row = rows()[rows().indexOf(current) + by];
  const otherPage = pass && document.querySelector(by > 0 ? "[rel=next]" : "[rel=prev]");
  if (row) return playRow(row);
  if (otherPage) return new Promise(() => location.assign(`${otherPage.href}#${by > 0 ? "first" : "last"}`));
  if (by > 0 && pass) throw new Error("That was the last sentence of this list.");
}

function movePlayhead() {
  const span = document.querySelector(`#waveform [data-play="${playing.dataset.play}"]`)?.dataset ?? { from: 0, to: 1000 };
  const x = Number(span.from) + (span.to - span.from) * (player.currentTime / player.duration || 0);
  playhead.setAttribute("transform", `translate(${x})`);
  if (!player.paused) requestAnimationFrame(movePlayhead);
}

// The keyboard pass

async function send(row, what, fields = []) {
  await request(`${row.dataset.sentence}/${what}`, fields);
  if (pass) row.querySelector(".said").replaceWith((await request(`${row.dataset.sentence}/row`)).querySelector(".said"));
}

async function formOf(row) {
  return (await request(`${row.dataset.sentence}/form`)).querySelector("form");
}

function openEditor(form, field) {
  closeEditor();
  pass.insertRow(current.rowIndex + 1).id = "editor";
  Object.assign(editor().insertCell(), { colSpan: 4 }).append(form);
  editor().scrollIntoView({ block: "nearest" });
  field.focus();
  field.select();
}

function closeEditor() {
  editor()?.remove();
}

async function save(form) {
  if (!pass) return request(form.action, new FormData(form)).then(() => location.reload());
  const [row, before] = [current, form.elements.shown.value];
  await send(row, "correct", new FormData(form));
  undoable.push([row, async () => send(row, "correct", [...new FormData(await formOf(row)), ["restore", before]])]);
  closeEditor();
  refreshStanding();
  return step(1);
}

// What needs more than one key opens the form: a drop that bears on other sentences, or a refusal.
async function tick(name) {
  const form = await formOf(current);
  const box = form.elements[name];
  if (!box) throw new Error("This sentence is not rejected.");
  box.checked = true;
  if (name === "keep") form.elements.drop.checked = false;
  openEditor(form, box);
  if (name !== "drop" || !form.querySelector(".drop-effect")) await save(form);
}

const judging = {
  async y() {
    const row = current;
    await send(row, "accept", [["concepts", row.querySelector(".said").dataset.concepts]]);
    undoable.push([row, () => send(row, "accept", [["concepts", "null"]])]);
    return step(1);
  },
  c: () => formOf(current).then((form) => openEditor(form, form.elements.phrase[0])),
  t: () => formOf(current).then((form) => openEditor(form, form.elements.text)),
  n: () => tick("plain"),
  d: () => tick("drop"),
  r: () => tick("keep"),
  async u() {
    const [row, undo] = undoable.pop() ?? [];
    if (!row) throw new Error("Nothing on this page is left to undo. Corrections lists what was saved.");
    await undo();
    playRow(row);
  },
};

const keys = {
  j: () => (started ? step(1) : playRow(current ?? rows()[0])),
  k: () => step(-1),
  p: () => playRow(current ?? rows()[0]),
  o: () => current?.querySelector("[data-open]")?.click(),
};

document.addEventListener("click", (event) => {
  const control = event.target.closest("[data-play]");
  if (control) play(control);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") return editor() ? closeEditor() : player.pause();
  if (event.target.matches("input, select, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  const verdict = pass && current && judging[event.key];
  if ((control || verdict) && event.repeat) return; // a key held down judges nothing
  const action = verdict || keys[event.key];
  if (control) control.click();
  else if (action) inTurn(() => editor() || action()); // words typed while the editor opened are no verdicts
  else return;
  event.preventDefault();
});
document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-correct]")) return;
  event.preventDefault();
  inTurn(() => event.target.isConnected && save(event.target));
});
player.addEventListener("playing", () => playhead && movePlayhead());
player.addEventListener("ended", () => {
  const row = rowOf(playing);
  if (row?.dataset.sentence) inTurn(() => send(row, "heard"));
});
player.addEventListener("error", () =>
  inTurn(() => request(player.src).then(() => Promise.reject(new Error("That audio could not be played.")))),
);

setInterval(() => document.querySelector("[data-passing]") && refreshStanding(), 2000);
if (pass && rows().length) {
  const entered = { "#first": rows()[0], "#last": rows().at(-1) }[location.hash];
  const left = rows().find((row) => `#${row.id}` === location.hash);
  if (entered) playRow(entered);
  else choose(left ?? rows().find((row) => !row.querySelector(".mark")) ?? rows()[0]);
}
if (sessionStorage.list) {
  Object.assign(document.getElementById("back") ?? {}, { href: sessionStorage.list, hidden: false });
  if (!pass) document.querySelector("nav [href='/sentences']").href = sessionStorage.list;
}
document.querySelector("#question [data-play]")?.click();
