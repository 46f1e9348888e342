// A file that is dropped or chosen, and comes back with predictions.

const CONVENTIONS = ["decimal", "date_order"];

class Uploader {
  #sending = new Latest();
  #file;
  #link;
  #revision;

  constructor() {
    byId("file").addEventListener("change", ({ target }) => {
      if (target.files.length) this.#take([...target.files]);
      target.value = ""; // Or else the same file, once mended, could not be chosen again.
    });
    for (const id of CONVENTIONS) byId(id).addEventListener("change", () => this.#file && this.#take([this.#file]));
    for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, (event) => this.#drag(event));
  }

  /** Withdraws a download that another revision of the model made. */
  keepOnly(revision) {
    if (!this.#link || revision === this.#revision) return;
    this.#show(notices([`The model has changed since it predicted for ${this.#file.name}. Give the file again.`]));
  }

  clear() {
    this.#sending.cancel();
    this.#file = null;
    this.#show([]);
  }

  #drag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const isOpen = !byId("desk").hidden;
    document.body.classList.toggle("dragging", isOpen && event.type === "dragover");
    if (isOpen && event.type === "drop") this.#take([...event.dataTransfer.files]);
  }

  async #take([file, ...others]) {
    this.clear();
    if (!file || others.length) return this.#show([], "Give one file at a time.");
    if (file.size > byId("file").dataset.mostBytes) return this.#show([], `${file.name} is too large. ${byId("limits").textContent}`);
    this.#file = file;
    this.#show([element("p", {}, `Predicting for ${file.name}…`)]);
    byId("upload").ariaBusy = "true";
    // Sent unread, a folder or a file that has since changed would look like a lost connection.
    const content = await file.arrayBuffer().catch(() => null);
    if (file !== this.#file) return;
    if (!content) return this.#show([], `${file.name} cannot be read. Choose the file again.`);
    const chosen = CONVENTIONS.map((id) => [id, byId(id).value]).filter(([, value]) => value);
    const query = new URLSearchParams([["name", file.name], ...chosen]);
    await this.#sending.call(`form/file?${query}`, new Blob([content]), {
      done: (predicted) => this.#offer(predicted),
      failed: (error) => this.#show([], error.message),
    });
  }

  #offer({ revision, name, content, note, warnings }) {
    const text = atob(content);
    const bytes = new Uint8Array(text.length).map((_, n) => text.charCodeAt(n));
    const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    const link = element("a", { href, download: name }, `Download ${name}`);
    this.#show([element("p", {}, link), element("p", {}, note), ...notices(warnings)]);
    [this.#link, this.#revision] = [link, revision];
  }

  #show(children, fault = "") {
    if (this.#link) URL.revokeObjectURL(this.#link.href);
    const isAwaited = !this.#link && (children.length || fault);
    this.#link = null;
    byId("upload").ariaBusy = "false";
    byId("file-result").replaceChildren(...children);
    say("file-fault", fault);
    if (isAwaited) byId(fault ? "file-fault" : "file-result").scrollIntoView({ block: "nearest" });
  }
}
