// The dialog in which an example is added, corrected or removed.

class Editor {
  #fields = new Fields("example");
  #request;
  #label;
  #doubted;

  /** `row` is the form's own fields. `onChanged` is told what was done, once it is on disk. */
  constructor(row, onChanged) {
    this.row = row;
    this.onChanged = onChanged;
    onSubmit("edit", () => this.#save());
    byId("cancel").addEventListener("click", () => this.close());
  }

  add(outline) {
    const about = "The row in the form will be stored, and will vote from now on.";
    this.#open(outline, { action: "add" }, "Add as an example", about, outline.example, "Add");
  }

  controlsOf(outline, { id, label }) {
    if (!outline.example) return [];
    const about = `Its ${outline.target} is ${label}.`;
    const correct = () =>
      this.#open(outline, { action: "relabel", id }, `Correct id ${id}`, about, outline.example.slice(0, 1), "Save");
    const remove = () =>
      this.#open(outline, { action: "remove", id }, `Remove id ${id}?`, `${about} This cannot be undone.`, [], "Remove");
    return [smallButton("Correct", correct, `Correct id ${id}`), smallButton("Remove", remove, `Remove id ${id}`)];
  }

  close() {
    byId("editor").close();
  }

  #open({ revision, target }, request, title, about, outlines, verb) {
    [this.#request, this.#label, this.#doubted] = [{ revision, ...request }, target, null];
    say("editor-title", title);
    say("editor-about", about);
    say("editor-fault");
    say("confirm", verb);
    byId("editor-fields").replaceChildren(...this.#fields.build(outlines));
    byId("editor").showModal();
    if (!outlines.length) byId("cancel").focus();
  }

  async #save() {
    const form = byId("edit");
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    say("editor-fault");
    try {
      const cells = { ...this.row.cells, ...this.#fields.cells };
      const confirmed = cells[this.#label] === this.#doubted;
      const { readings, note } = await server.call("form/edit", { ...this.#request, cells, confirmed });
      if (this.#fields.show(readings)) return;
      if (!note && readings.every((each) => each.status !== "error")) {
        this.#doubted = cells[this.#label];
        return say("editor-fault", `Nothing is saved yet. If that is what you mean, press ${byId("confirm").textContent} again.`);
      }
      this.close();
      if (note) this.onChanged(note);
      else this.row.show(readings);
    } catch (error) {
      // It may have been closed while the edit was on its way, and a failure must not go unseen.
      if (error.status !== 401 && !byId("editor").open) byId("editor").showModal();
      say("editor-fault", error.message);
    } finally {
      form.ariaBusy = "false";
    }
  }
}
