"use strict";

SwaggerUIBundle({
  url: document.getElementById("description").href,
  dom_id: "#routes",
  deepLinking: true,
  defaultModelsExpandDepth: 0,
});
