// The second click of a double click would send the form again, and drop the first answer.
"use strict";
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.form && event.target.type === "submit") {
    event.preventDefault();
  }
});
