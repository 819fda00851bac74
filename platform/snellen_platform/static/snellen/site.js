"use strict";

const instant = new Intl.DateTimeFormat("en-GB", {
  day: "numeric", month: "short", year: "numeric",
  hour: "2-digit", minute: "2-digit", timeZoneName: "short",
});

htmx.onLoad((root) => {
  for (const time of root.querySelectorAll("time[datetime]")) {
    time.textContent = instant.format(new Date(time.dateTime));
  }
});

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  button.previousElementSibling.select();
  // The newer clipboard API is absent on plain http, which a hospital's own network often is.
  if (document.execCommand("copy")) button.textContent = "Copied";
});

// A form that comes back with errors starts at the first of them.
addEventListener("load", () => {
  const fault = document.querySelector(".errorlist.nonfield, [aria-invalid=true]");
  if (fault?.matches(".errorlist")) fault.tabIndex = -1;
  fault?.focus();
});
