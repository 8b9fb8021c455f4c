// Shows only the fields that a connection's scheme and credentials need.
"use strict";
document.addEventListener("DOMContentLoaded", () => {
  const auth = document.querySelector("[data-by-scheme]");
  if (!auth) return;
  const { form } = auth;
  const byScheme = JSON.parse(auth.dataset.byScheme);

  function show() {
    const offered = byScheme[form.elements.scheme.value];
    for (const option of auth.options) {
      option.hidden = option.disabled = !offered.includes(option.value);
    }
    if (!offered.includes(auth.value)) auth.value = offered[0];
    for (const input of form.querySelectorAll("[data-only-with]")) {
      const [other, ...values] = input.dataset.onlyWith.split(" ");
      input.closest(".form-row").hidden = !values.includes(form.elements[other].value);
    }
  }

  form.addEventListener("change", show);
  show();
});
