// The page as a whole. An answer is on show only while it is that of these fields and this model.

const WATCH_MS = 2000;

const row = new Fields("field", fieldsChanged);
const editor = new Editor(row, edited);
const uploader = new Uploader();
const [asking, filling, watching] = [new Latest(), new Latest(), new Latest()];
let outline = null;
let isAsked = false;
let nextWatch;

// The answer

function withdraw(why, isBusy = false) {
  asking.cancel();
  isAsked = isBusy;
  for (const id of ["verdict", "evidence", "failure"]) byId(id).replaceChildren();
  say("waiting", why);
  say("predict", isBusy ? "Predicting…" : "Predict");
  byId("result").ariaBusy = String(isBusy);
}

function fieldsChanged() {
  filling.cancel();
  memory.set("cells", row.cells);
  say("filled");
  say("edited");
  withdraw("Press Predict, or Enter, for the answer to these fields.");
}

/** An answer that nobody has just asked for does not move the page. */
function predict({ reveal = true } = {}) {
  withdraw("Predicting…", true);
  return asking.call("form/answer", { cells: row.cells }, {
    async done({ revision, readings, answer }) {
      if (revision !== outline.revision) return watch({ reveal, isOutdated: true });
      withdraw(answer ? "" : "A field could not be read. Mend it, and ask again.");
      if (row.show(readings)) return;
      isAsked = true;
      byId("verdict").append(...verdictOf(answer, outline));
      byId("evidence").append(...evidenceOf(answer, outline, (each) => editor.controlsOf(outline, each)));
      if (reveal) revealResult();
    },
    failed(error) {
      showFailure(error);
      if (reveal) revealResult();
    },
  });
}

function showFailure(error) {
  withdraw("");
  say("failure", error.message);
}

function revealResult() {
  const result = byId("result");
  const isBesideForm = getComputedStyle(result).position === "sticky";
  result.scrollTop = 0;
  if (isBesideForm) return result.scrollIntoView({ block: "nearest" });
  result.focus({ preventScroll: true }); // This puts a phone's keyboard away.
  result.scrollIntoView({ block: "start" });
}

function edited(note) {
  say("edited", note);
  withdraw("Predicting…", true);
  watch({ reveal: true, isOutdated: true });
}

// Filling the form

function fill(source, box) {
  for (const id of ["row-id", "line"]) byId(id).removeAttribute("aria-invalid");
  say("fill-fault");
  say("filled");
  filling.call("form/fill", source, {
    done({ cells, note }) {
      row.cells = cells;
      fieldsChanged();
      say("filled", note);
    },
    failed(error) {
      byId("sources").open = true;
      box?.setAttribute("aria-invalid", true);
      say("fill-fault", error.message);
      byId("fill-fault").scrollIntoView({ block: "nearest" });
    },
  });
}

const fillFromLine = () => fill({ line: byId("line").value }, byId("line"));

/** Several cells that are pasted into one field were meant for all of them. */
function pasteLine(event) {
  const text = event.clipboardData.getData("text/plain");
  if (event.target.tagName !== "INPUT" || !text.trim().includes("\t")) return;
  event.preventDefault();
  byId("line").value = text;
  fillFromLine();
}

// The model

/** Follows the model through edits and new files, and asks again if an answer was of an old one. */
function watch({ reveal = false, isOutdated = false } = {}) {
  clearTimeout(nextWatch);
  const later = () => (nextWatch = setTimeout(() => document.hidden || watch(), WATCH_MS));
  return watching.call("form", undefined, {
    headers: outline && !isOutdated ? { "If-None-Match": `"${outline.revision}"` } : {},
    done(latest) {
      say("connection");
      later();
      if (latest) describe(latest);
      uploader.keepOnly(outline.revision);
      if (latest && isAsked) predict({ reveal });
    },
    failed(error) {
      if (error.status === 401) return;
      say("connection", error.message);
      if (isOutdated) showFailure(error);
      later();
    },
  });
}

function describe(latest) {
  const isSameForm = JSON.stringify(latest.fields) === JSON.stringify(outline?.fields);
  outline = latest;
  document.title = `Predict ${outline.target}`;
  say("title", document.title);
  say("about", outline.about);
  say("limits", outline.limits);
  byId("caveats").replaceChildren(...notices(outline.warnings));
  byId("add").hidden = !outline.example;
  byId("lock").hidden = !server.token;
  byId("unlock").hidden = true;
  byId("desk").hidden = false;
  memory.set("token", server.token);
  if (!isSameForm) buildForm();
}

function buildForm() {
  const [cells, focused] = [{ ...memory.get("cells"), ...row.cells }, document.activeElement.id];
  const elements = row.build(outline.fields);
  const folded = elements.filter((_, n) => !outline.fields[n].leading);
  byId("leading").replaceChildren(...elements.filter((_, n) => outline.fields[n].leading));
  byId("others").replaceChildren(...folded);
  byId("folded").hidden = !folded.length;
  say("folded-count", `${folded.length} more columns, which matter less`);
  row.cells = cells;
  byId(focused)?.focus({ preventScroll: true });
  if (!isAsked) withdraw("Fill in what you know, and press Predict or Enter.");
}

// The token

function lock(fault = "") {
  outline = server.token = null;
  memory.set("token", null);
  watching.cancel();
  clearTimeout(nextWatch);
  withdraw("");
  editor.close();
  uploader.clear();
  document.title = "nearkin";
  say("title", document.title);
  for (const id of ["about", "caveats", "connection", "edited", "filled"]) say(id);
  byId("desk").hidden = byId("lock").hidden = true;
  byId("unlock").hidden = false;
  say("token-fault", fault);
  byId("token").setAttribute("aria-invalid", Boolean(fault));
  byId("token").focus();
}

function unlock() {
  const token = byId("token").value.trim();
  byId("token").value = "";
  // No other token can be sent in a header, or be a server's.
  if (!/^[!-~]+$/.test(token)) return lock(REFUSALS[401]);
  server.token = token;
  watch();
}

function clearForm() {
  row.cells = {};
  byId("line").value = byId("row-id").value = "";
  fieldsChanged();
}

server.onLocked = () => lock(server.token ? REFUSALS[401] : byId("token-fault").textContent);
onSubmit("unlock", unlock);
onSubmit("ask", predict);
onSubmit("by-id", () => fill({ id: byId("row-id").value }, byId("row-id")));
onSubmit("by-line", fillFromLine);
submitOnEnter(byId("line"));
byId("ask").addEventListener("paste", pasteLine);
byId("any-row").addEventListener("click", () => fill({}));
byId("clear").addEventListener("click", clearForm);
byId("add").addEventListener("click", () => editor.add(outline));
byId("lock").addEventListener("click", () => {
  clearForm();
  lock();
});
document.addEventListener("visibilitychange", () => document.hidden || !byId("unlock").hidden || watch());
watch();
