// Making and finding elements. Whatever comes from the model is set as text, never as markup.

const byId = (id) => document.getElementById(id);

function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function smallButton(text, action, name = text) {
  const button = element("button", { type: "button", class: "small", "aria-label": name }, text);
  button.addEventListener("click", action);
  return button;
}

const notices = (messages) => messages.map((text) => element("p", { class: "notice" }, text));

function say(id, text = "") {
  byId(id).textContent = text;
}

function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

/** In a box of several lines, Enter submits as it does in any other, and Shift+Enter breaks a line. */
function submitOnEnter(box) {
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.form.requestSubmit();
  });
}
