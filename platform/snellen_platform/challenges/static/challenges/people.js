"use strict";

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  button.previousElementSibling.select();
  // The newer clipboard API is absent on plain http, which a hospital's own network often is.
  if (document.execCommand("copy")) button.textContent = "Copied";
});
