"use strict";

const root = document.getElementById("reference");
const dark = matchMedia("(prefers-color-scheme: dark)").matches;
document.documentElement.classList.toggle("dark-mode", dark);

SwaggerUIBundle({
  domNode: root,
  url: "schema/",
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  requestInterceptor(request) {
    if (!request.headers.Authorization) {
      request.headers[root.dataset.csrfHeader] = root.dataset.csrfToken;
    }
    return request;
  },
});
