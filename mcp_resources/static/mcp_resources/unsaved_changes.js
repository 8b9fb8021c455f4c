// Keeps what an operator has typed: warns before they leave a form, puts the changes back when
// they return, and sends a form only if the server can still take it.
"use strict";
{
  const all = (selector, root) => [...root.querySelectorAll(selector)];
  const CSRF = "[name=csrfmiddlewaretoken]";
  const NEVER_KEPT = "[type=password], [type=file], [data-secret]";
  // The storage item that names the copy of the form that was sent last.
  const SENT = "mcp-unsaved-sent";

  const settingsOf = (page) => JSON.parse(page.getElementById("mcp-unsaved")?.text ?? "null");
  const isBox = (control) => control.matches("[type=checkbox], [type=radio]");
  const controlsOf = (form) =>
    all(`:is(input, select, textarea)[name]:not([type=submit], ${CSRF}, ${NEVER_KEPT})`, form);

  // Hidden inputs are part of the state. They say which version the visible ones started from,
  // which is how the server notices what someone else has saved since.
  function stateOf(form) {
    const values = {};
    for (const control of controlsOf(form)) {
      values[control.name] ??= [];
      const value = control.dataset.kept ?? control.value;
      if (!isBox(control) || control.checked) values[control.name].push(value);
    }
    const tables = all(".mcp-rows[id]", form);
    return {
      values,
      rows: tables.map((table) => [table.id, table.querySelector("tbody").innerHTML]),
      incomplete: all(NEVER_KEPT, form).some((control) => control.value),
    };
  }

  function restore(form, { values, rows }) {
    for (const [id, html] of rows) {
      const body = document.getElementById(id)?.querySelector("tbody");
      if (body) body.innerHTML = html;
    }
    const controls = controlsOf(form).filter(({ name, disabled }) => name in values && !disabled);
    for (const control of controls) {
      if (isBox(control)) control.checked = values[control.name].includes(control.value);
      else control.value = values[control.name].shift() ?? "";
    }
    // Other scripts show the fields that go with a choice.
    for (const control of controls.filter((each) => !isBox(each))) {
      const type = control.matches("select") ? "change" : "input";
      control.dispatchEvent(new Event(type, { bubbles: true }));
    }
  }

  // A form's state in this tab's storage, encrypted under the user's key.
  class Copy {
    #writes = 0;

    constructor({ user, key }) {
      this.name = `mcp-unsaved ${user} ${location.pathname}`;
      // Browsers offer encryption only over HTTPS and on localhost. Elsewhere nothing is stored.
      const bytes = key && Uint8Array.from(key.match(/../g), (pair) => parseInt(pair, 16));
      const uses = ["encrypt", "decrypt"];
      this.key = key && crypto.subtle?.importKey("raw", bytes, "AES-GCM", false, uses);
    }

    async write(state) {
      if (!this.key) return;
      const turn = ++this.#writes;
      const iv = crypto.getRandomValues(new Uint8Array(12));
      const plain = new TextEncoder().encode(JSON.stringify(state));
      const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, await this.key, plain);
      if (turn !== this.#writes) return;
      const bytes = [...iv, ...new Uint8Array(sealed)];
      try {
        sessionStorage.setItem(this.name, bytes.map((byte) => String.fromCharCode(byte)).join(""));
      } catch {
        this.drop(); // It is too large, and an older copy would pass for the last one.
      }
    }

    async read() {
      const stored = this.key && sessionStorage.getItem(this.name);
      if (!stored) return null;
      const bytes = Uint8Array.from(stored, (character) => character.charCodeAt(0));
      const cipher = { name: "AES-GCM", iv: bytes.slice(0, 12) };
      return crypto.subtle.decrypt(cipher, await this.key, bytes.slice(12)).then(
        (plain) => JSON.parse(new TextDecoder().decode(plain)),
        () => null, // The site's SECRET_KEY has changed.
      );
    }

    drop() {
      this.#writes++;
      if (this.key) sessionStorage.removeItem(this.name);
    }
  }

  // The name of what would stop a save, if anything would. A new login has a new CSRF token.
  async function findObstacle(form, user) {
    const response = await fetch(location.href).catch(() => null);
    if (!response || response.status > 501) return "unreachable";
    if (response.redirected && new URL(response.url).searchParams.has("next")) return "signedOut";
    if (response.redirected || response.status === 404) return "deleted";
    if (response.status === 403) return "forbidden";
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if ((settingsOf(page)?.user ?? user) !== user) return "otherUser";
    const token = page.querySelector(CSRF);
    if (token) form.querySelector(CSRF).value = token.value;
    return null;
  }

  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function tell(form, level, ...parts) {
    document.getElementById("mcp-unsaved-note")?.remove();
    const note = element("ul", { id: "mcp-unsaved-note", className: "messagelist", tabIndex: -1 });
    const item = note.appendChild(element("li", { className: level }));
    item.append(...parts.filter(Boolean).flatMap((part) => [part, " "]));
    note.setAttribute("role", "alert");
    form.before(note);
    return note;
  }

  async function protect(form, settings) {
    const { texts } = settings;
    const copy = new Copy(settings);
    const loaded = JSON.stringify(stateOf(form));
    // A form that comes back with errors holds changes from the start.
    const refused = form.querySelector(".errornote, .errorlist") !== null;
    const isChanged = () => refused || JSON.stringify(stateOf(form)) !== loaded;
    const keep = () => (isChanged() ? copy.write(stateOf(form)) : copy.drop());
    let checking = false;
    let leaving = false;

    form.addEventListener("change", keep);
    addEventListener("beforeunload", (event) => {
      if (!leaving) {
        if (isChanged()) event.preventDefault();
        sessionStorage.removeItem(SENT);
        keep();
      }
      leaving = false;
    });

    form.addEventListener("submit", async (event) => {
      if (leaving) return;
      event.preventDefault();
      if (checking) return;
      checking = true;
      const [obstacle] = await Promise.all([findObstacle(form, settings.user), keep()]).finally(
        () => (checking = false),
      );
      if (obstacle) {
        const link = { href: location.href, target: "_blank", textContent: texts.logIn };
        const logIn = ["signedOut", "otherUser"].includes(obstacle) && element("a", link);
        tell(form, "error", texts.notSaved, texts[obstacle], logIn).focus();
      } else if (form.noValidate || form.reportValidity()) {
        leaving = true;
        sessionStorage.setItem(SENT, copy.name);
        form.requestSubmit(event.submitter);
      }
    });

    if (refused && copy.key) {
      // Back and reload now get the form and restore the copy. Sending the POST again would bring
      // back only what was typed before it.
      history.replaceState(null, "", location.href);
      return keep();
    }
    const kept = await copy.read();
    if (!kept) return;
    restore(form, kept);
    const discard = element("button", { className: "button", textContent: texts.discard });
    discard.addEventListener("click", () => {
      leaving = true;
      copy.drop();
      location.reload();
    });
    tell(form, "warning", texts.restored, kept.incomplete && texts.incomplete, discard);
  }

  // A page of ours that follows a save is its answer. Back from any other page, such as a proxy's
  // error, finds the copy still there.
  function dropWhatWasSent() {
    const [arrival] = performance.getEntriesByType("navigation");
    const sent = sessionStorage.getItem(SENT);
    if (sent && arrival?.type !== "back_forward") sessionStorage.removeItem(sent);
    sessionStorage.removeItem(SENT);
  }

  // On the window, this runs after the scripts that set a form up.
  addEventListener("DOMContentLoaded", () => {
    const forms = all("#content form[method=post]", document);
    // Browsers restore values by position, under the wrong rows and over fresh hidden inputs.
    for (const form of forms) form.setAttribute("autocomplete", "off");
    dropWhatWasSent();
    const settings = settingsOf(document);
    const form = forms.find((each) => each.matches(":has(.form-row):not([data-result])"));
    if (settings && form) protect(form, settings);
  });
}
