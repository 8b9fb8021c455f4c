// A data source's documents: follow their indexing, and check an upload before it is sent.
"use strict";
{
  const list = () => document.getElementById("mcp-documents");

  const refresh = async () => {
    if (!list()?.hasAttribute("data-busy")) return;
    // Replacing the list would drop what the operator has ticked or focused in it.
    if (!document.hidden && !list().querySelector(":checked, :focus-visible")) {
      try {
        const html = await (await fetch(location.href)).text();
        const page = new DOMParser().parseFromString(html, "text/html");
        const fresh = page.getElementById("mcp-documents");
        if (!fresh) return;
        list().replaceWith(fresh);
      } catch {
        // The server may be restarting.
      }
    }
    setTimeout(refresh, 1500);
  };
  document.addEventListener("DOMContentLoaded", () => setTimeout(refresh, 500));

  document.addEventListener("change", ({ target }) => {
    if (target.id === "mcp-files" && target.dataset.most) {
      const tooMany = target.files.length > Number(target.dataset.most);
      target.setCustomValidity(tooMany ? target.dataset.tooMany : "");
    }
  });

  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.question;
    if (question && !confirm(question)) event.preventDefault();
  });
}
