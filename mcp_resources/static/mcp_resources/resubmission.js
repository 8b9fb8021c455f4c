// Helps the server to act once on a form that is sent twice.
"use strict";
{
  const page = crypto.getRandomValues(new Uint32Array(4)).join("-");

  // The CSRF token would not do as the page's name, since unsaved_changes.js renews it for each click.
  document.addEventListener("formdata", ({ target, formData }) => {
    if (target.getAttribute("method") === "post") formData.set("_page", page);
  });

  // The second click of a double click would drop the answer to the first.
  document.addEventListener("click", (event) => {
    const { target } = event;
    if (event.detail > 1 && target.form && target.type === "submit") event.preventDefault();
  });
}
