"use strict";

SwaggerUIBundle({
  url: document.getElementById("description").href,
  dom_id: "#routes",
  // Its links to each route sit inside buttons, where a screen reader cannot tell them apart.
  deepLinking: false,
  defaultModelsExpandDepth: 0,
});
