"use strict";

// The server writes times in UTC. Show them, and take them, in the organiser's own zone.
for (const form of document.querySelectorAll("form[data-in-utc]")) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (![...form.elements.zone.options].some((option) => option.value === zone)) continue;
  form.elements.zone.value = zone;
  for (const input of form.querySelectorAll("[type=datetime-local]")) {
    if (!input.defaultValue) continue;
    const instant = new Date(`${input.defaultValue}Z`);
    const shifted = new Date(instant - instant.getTimezoneOffset() * 60000);
    input.value = shifted.toISOString().slice(0, 16);
  }
}
