// Conveniences for the catalogue's pages. Every form also works without them.
"use strict";
{
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  // Django refuses a form of more than 2.5 MB, but not a file of that size.
  const LONG_TEXT = 100_000;

  function showFieldsOfType(select) {
    const show = () => {
      for (const fieldset of all(".mcp-config")) {
        fieldset.hidden = !fieldset.classList.contains(`mcp-type-${select.value}`);
      }
    };
    select.addEventListener("change", show);
    show();
  }

  function linkGroupsToVisibility(form) {
    form.addEventListener("change", ({ target }) => {
      if (target.name === "groups" && target.checked) {
        form.elements.visibility.value = "groups";
      } else if (target.name === "visibility" && target.value !== "groups") {
        all("[name=groups]", form).forEach((box) => (box.checked = false));
      }
    });
  }

  function offerWords(box) {
    const input = box.querySelector("input");
    const words = () => input.value.split(",").map((word) => word.trim()).filter(Boolean);
    const mark = () => {
      for (const button of all("button", box)) {
        button.setAttribute("aria-pressed", words().includes(button.value));
      }
    };
    for (const button of all("button", box)) {
      button.addEventListener("click", () => {
        const chosen = new Set(words());
        if (!chosen.delete(button.value)) chosen.add(button.value);
        input.value = [...chosen].join(", ");
        mark();
      });
    }
    input.addEventListener("input", mark);
    mark();
  }

  function editRows(box) {
    const body = box.querySelector("tbody");
    const blank = body.lastElementChild?.cloneNode(true);
    box.addEventListener("click", ({ target }) => {
      if (target.matches("[data-add-row]")) {
        body.appendChild(blank.cloneNode(true)).querySelector("input").focus();
      } else if (target.matches("[data-remove-row]")) {
        target.closest("tr").remove();
        box.querySelector("[data-add-row]").focus();
      }
    });
  }

  function sendLongTextAsFile(area) {
    area.form.addEventListener("formdata", ({ formData }) => {
      if (area.value.length > LONG_TEXT && formData.has(area.name)) {
        formData.set(area.name, new Blob([area.value]), "text");
      }
    });
  }

  async function loadContent(box) {
    const response = await fetch(box.dataset.load, { redirect: "error" });
    if (response.ok) box.innerHTML = await response.text();
  }

  function limitFiles(input) {
    input.addEventListener("change", () => {
      const tooMany = input.files.length > Number(input.dataset.maxFiles);
      input.setCustomValidity(tooMany ? input.dataset.tooMany : "");
    });
  }

  // Leaving the page would make the browser forget the file between a dry run and the import.
  function sendInPlace(form) {
    const result = document.getElementById(form.dataset.result);
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      const body = new FormData(form, event.submitter);
      form.inert = true;
      result.textContent = "…";
      try {
        const response = await fetch(form.action, { method: "POST", body });
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        const outcome = page.getElementById(result.id);
        result.replaceChildren(...(outcome?.childNodes ?? [`${response.status} ${page.title}`]));
      } catch (error) {
        result.textContent = error.message;
      } finally {
        form.inert = false;
      }
    });
  }

  function copyOnClick(button) {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    button.hidden = !navigator.clipboard;
    button.addEventListener("click", async () => {
      await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
      button.textContent = button.dataset.copied;
    });
  }

  // Reloading the answer to a POST would send it again.
  function reloadAs(element) {
    history.replaceState(null, "", element.dataset.reloadAs);
  }

  document.addEventListener("DOMContentLoaded", () => {
    all("select[name=type]").forEach(showFieldsOfType);
    all("form:has([name=visibility])").forEach(linkGroupsToVisibility);
    all(".mcp-words").forEach(offerWords);
    all(".mcp-rows").forEach(editRows);
    all("textarea[data-any-size]").forEach(sendLongTextAsFile);
    all("[data-load]").forEach(loadContent);
    all("[data-max-files]").forEach(limitFiles);
    all("form[data-result]").forEach(sendInPlace);
    all("[data-copy]").forEach(copyOnClick);
    all("[data-reload-as]").forEach(reloadAs);
  });
}
