// Plays sentences, saves corrections in place, and runs the keyboard pass. The pages also work without it.
const player = document.getElementById("player");
const problem = document.getElementById("problem");
const playhead = document.getElementById("playhead");
const pass = document.getElementById("pass");
const rows = () => [...document.querySelectorAll("[data-sentence]")];
const editor = () => document.getElementById("editor");
const stored = (name) => JSON.parse(sessionStorage[name] ?? "[]");
const store = (name, value) => (sessionStorage[name] = JSON.stringify(value));
let typedAhead = null; // the keys pressed while an editor is being fetched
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
  const response = await fetch(address, body && { method: "POST", body, redirect: "manual", headers: { Accept: "application/json" } });
  if (response.headers.get("Content-Type") === "application/json") return response.json();
  const page = document.createElement("template");
  page.innerHTML = await response.text();
  if (response.status >= 400) throw new Error(page.content.getElementById("message")?.textContent ?? response.statusText);
  return page.content;
}

async function refreshStanding() {
  document.getElementById("standing").replaceChildren(await request(`/standing?shown=${document.body.dataset.results}`));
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
  const answer = await request(`${row.dataset.sentence}/${what}`, fields);
  if (pass) row.querySelector(".said").replaceWith((await request(`${row.dataset.sentence}/row`)).querySelector(".said"));
  return answer;
}

// What takes a change back is kept for the tab's life, so that it outlasts the page.
function remember(row, what, fields) {
  store("undo", [...stored("undo"), { list: location.href, id: row.id, sentence: row.dataset.sentence, what, fields }].slice(-500));
}

async function undo() {
  const last = stored("undo").at(-1);
  if (!last) throw new Error("Nothing that this tab did is left to undo. Corrections lists what was saved.");
  store("undo", stored("undo").slice(0, -1));
  const row = document.getElementById(last.id);
  if (row) return send(row, last.what, last.fields).then(() => (refreshStanding(), playRow(row)));
  await request(`${last.sentence}/${last.what}`, last.fields);
  return new Promise(() => (location.assign(last.list), location.href === last.list && location.reload()));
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

async function edit(fieldOf) {
  const form = await formOf(current).catch((error) => ((typedAhead = null), Promise.reject(error)));
  const [field, typed] = [fieldOf(form.elements), typedAhead ?? []];
  typedAhead = null;
  openEditor(form, field);
  for (const key of typed) {
    if (key === "Enter") return form.requestSubmit();
    if (key === "Escape") return closeEditor();
    const start = field.selectionStart - (key === "Backspace" && field.selectionStart === field.selectionEnd);
    field.setRangeText(key === "Backspace" ? "" : key, Math.max(start, 0), field.selectionEnd, "end");
  }
}

function closeEditor() {
  editor()?.remove();
}

// A sentence's page is loaded again after a save, and what was typed into its other forms is put back.
function keepDrafts(saved) {
  const isEdited = (field) => field.dataset.edited;
  const drafts = [...document.querySelectorAll("[data-correct]")].filter((form) => form !== saved && [...form.elements].some(isEdited));
  const valuesOf = (form) => [...form.elements].map(({ name, value, checked }) => ({ name, value, checked }));
  store("drafts", drafts.map((form) => [form.action, valuesOf(form)]));
}

function restoreDrafts() {
  for (const [action, values] of stored("drafts")) {
    const form = [...document.querySelectorAll("[data-correct]")].find((each) => each.action === action);
    for (const field of form?.elements ?? []) {
      const at = values.findIndex(({ name }) => name === field.name);
      if (at >= 0) Object.assign(field, values.splice(at, 1)[0]).dataset.edited = true;
    }
    if (form) form.closest("details").open = true;
  }
  store("drafts", []);
}

async function save(form) {
  if (!pass) return request(form.action, new FormData(form)).then(() => (keepDrafts(form), location.reload()));
  const row = current;
  remember(row, "undo", Object.entries(await send(row, "correct", new FormData(form))));
  closeEditor();
  refreshStanding();
  return step(1);
}

// What needs more than one key opens the form: a change that bears on other sentences, or a refusal.
async function tick(name) {
  const form = await formOf(current);
  const box = form.elements[name];
  if (!box) throw new Error("This sentence is not rejected.");
  box.checked = true;
  if (name === "keep") form.elements.drop.checked = false;
  openEditor(form, box);
  if (!form.querySelector(`.${name}-effect`)) await save(form);
}

const judging = {
  async y() {
    const row = current;
    await send(row, "accept", [["concepts", row.querySelector(".said").dataset.concepts]]);
    remember(row, "accept", [["concepts", "null"]]);
    return step(1);
  },
  c: () => edit((fields) => fields.phrase[0]),
  t: () => edit((fields) => fields.text),
  n: () => tick("plain"),
  d: () => tick("drop"),
  r: () => tick("keep"),
  u: undo,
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
  const isPlain = !(event.ctrlKey || event.metaKey);
  if (typedAhead && isPlain && (event.key.length === 1 || ["Enter", "Escape", "Backspace"].includes(event.key))) {
    typedAhead.push(event.key);
    return event.preventDefault();
  }
  if (event.key === "Escape") return editor() ? closeEditor() : player.pause();
  if (event.target.matches("input, select, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  const verdict = pass && current && judging[event.key];
  if ((control || verdict) && event.repeat) return; // a key held down judges nothing
  const action = verdict || keys[event.key];
  if (verdict && "ct".includes(event.key) && !editor()) typedAhead = [];
  if (control) control.click();
  else if (action) inTurn(() => (editor() ? (typedAhead = null) : action())); // an open editor takes no verdicts
  else return;
  event.preventDefault();
});
document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-correct]")) return;
  event.preventDefault();
  inTurn(() => event.target.isConnected && save(event.target));
});
document.addEventListener("input", ({ target }) => {
  target.dataset.edited = true;
  if (target.list?.id !== "names") return;
  document.getElementById("merging").hidden = ![...target.list.options].some(({ value }) => value === target.value.trim());
});
player.addEventListener("playing", () => {
  if (playhead) movePlayhead();
  if (playing.id === "play-clip") for (const row of rows()) inTurn(() => send(row, "heard"));
});
player.addEventListener("ended", () => {
  const row = rowOf(playing);
  if (row?.dataset.sentence) inTurn(() => send(row, "heard"));
});
player.addEventListener("error", () =>
  inTurn(() => request(player.src).then(() => Promise.reject(new Error("That audio could not be played.")))),
);

setInterval(() => !document.hidden && document.querySelector("#standing .notice") && refreshStanding().catch(() => {}), 2000);
restoreDrafts();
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
