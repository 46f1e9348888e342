// A set of fields, each with how the server reads it.

const PAUSE_MS = 400;

class Field {
  constructor({ name, kind, hint, choices }, id) {
    const isLong = kind === "text" || kind === "vector";
    this.name = name;
    this.input = element(isLong ? "textarea" : "input", {
      id,
      autocomplete: "off",
      "aria-describedby": `${id}-reading ${id}-hint`,
      ...(isLong ? { rows: 3 } : { list: `${id}-choices`, autocapitalize: "off", spellcheck: false }),
    });
    if (isLong) submitOnEnter(this.input);
    this.reading = element("p", { id: `${id}-reading`, class: "reading" });
    this.element = element(
      "div", { class: `field ${kind}` },
      element("label", { for: id }, name),
      this.input,
      element("datalist", { id: `${id}-choices` }, ...choices.map((value) => element("option", { value }))),
      element("p", { id: `${id}-hint`, class: "hint" }, hint),
      this.reading,
    );
  }

  show({ status = "ok", message = "", alternatives = [] } = {}) {
    // To draw it again would take a button from under the pointer or the focus.
    const shown = JSON.stringify([status, message, alternatives]);
    if (shown === this.shown) return;
    this.shown = shown;
    const offers = alternatives.map(({ label, cell }) => smallButton(`Use ${label}`, () => this.#take(cell)));
    this.reading.replaceChildren(message, ...offers.flatMap((offer) => [" ", offer]));
    this.reading.className = `reading ${status}`;
    this.input.setAttribute("aria-invalid", status === "error");
    if (status !== "ok") this.#unfold();
  }

  reveal() {
    this.#unfold();
    this.input.focus({ preventScroll: true });
    this.element.scrollIntoView({ block: "nearest" });
  }

  #unfold() {
    this.element.closest("details")?.setAttribute("open", "");
  }

  #take(cell) {
    this.input.value = cell;
    this.input.focus();
    this.input.dispatchEvent(new Event("input"));
  }
}

class Fields {
  #all = new Map();
  #unread = new Set();
  #reading = new Latest();
  #timer;

  constructor(prefix, onChange = () => {}) {
    this.prefix = prefix;
    this.onChange = onChange;
  }

  /** Makes the fields anew, and gives their elements. */
  build(outlines) {
    this.#reading.cancel();
    this.#unread.clear();
    this.#all = new Map(outlines.map((each, n) => [each.name, new Field(each, `${this.prefix}-${n}`)]));
    for (const field of this.#all.values()) {
      field.input.addEventListener("input", () => {
        this.#forget([field], PAUSE_MS);
        this.onChange();
      });
    }
    return [...this.#all.values()].map((field) => field.element);
  }

  get cells() {
    return Object.fromEntries([...this.#all].map(([name, field]) => [name, field.input.value]));
  }

  set cells(cells) {
    const given = new Map(Object.entries(cells));
    for (const [name, field] of this.#all) field.input.value = given.get(name) ?? "";
    this.#forget(this.#all.values(), 0);
  }

  /** Shows these readings, and goes to the first field in error. Tells whether there is one. */
  show(readings) {
    const own = readings.filter(({ name }) => this.#all.has(name));
    for (const reading of own) this.#all.get(reading.name).show(reading);
    const wrong = this.#all.get(own.find(({ status }) => status === "error")?.name);
    wrong?.reveal();
    return Boolean(wrong);
  }

  #forget(fields, pause) {
    for (const field of fields) {
      field.show();
      this.#unread.add(field);
    }
    this.#reading.cancel();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#read(), pause);
  }

  #read() {
    const filled = [...this.#unread].filter((field) => field.input.value);
    if (!filled.length) return;
    const cells = Object.fromEntries(filled.map((field) => [field.name, field.input.value]));
    this.#reading.call("form/read", { cells }, {
      done: ({ readings }) => {
        this.#unread.clear();
        for (const reading of readings) this.#all.get(reading.name)?.show(reading);
      },
      // They stay unread. Predicting reads them too, and says what is wrong.
      failed() {},
    });
  }
}
