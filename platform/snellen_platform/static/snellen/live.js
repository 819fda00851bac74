"use strict";

// A live part of a page is fetched again and again, and replaced whole. Whoever is reading it
// keeps their focus, their scrolling and the logs that they opened, and hears what has changed.
{
  const lastFetched = new Map();
  let restore = () => {};

  // By names that outlast a replacement, so that the focus never passes to a different button.
  const placesIn = (part) => {
    const places = new Map();
    for (const element of part.querySelectorAll("a, button, summary, details, [tabindex]")) {
      const label = element.matches("button, summary") ? element.textContent : element.getAttribute("aria-label");
      let name = `${element.tagName} ${element.href ?? label}`;
      while (places.has(name)) name += "'";
      places.set(name, element);
    }
    return places;
  };

  const statusOf = (part) => [...part.querySelectorAll("[role=status]")].map((each) => each.textContent).join(". ");

  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const { target } = detail;
    if (!target.id || !detail.shouldSwap) return;
    if (target.matches("[hx-trigger^=every]")) {
      // Django writes the token differently each time.
      const fetched = detail.serverResponse.replace(/"csrfmiddlewaretoken" value="\w+"/g, "");
      detail.shouldSwap = fetched !== lastFetched.get(target.id);
      lastFetched.set(target.id, fetched);
    }
    const status = statusOf(target);
    const before = [...placesIn(target)].map(([name, element]) => {
      const { open, scrollLeft, scrollTop } = element;
      return { name, open, scrollLeft, scrollTop, focused: element === document.activeElement };
    });
    restore = () => {
      const part = document.getElementById(target.id);
      if (!part) return;
      const places = placesIn(part);
      for (const { name, open, scrollLeft, scrollTop, focused } of before) {
        const element = places.get(name);
        if (element?.matches("details")) element.open = open;
        element?.scrollTo(scrollLeft, scrollTop);
        if (focused) element?.focus({ preventScroll: true });
      }
      // A screen reader does not follow a status that is itself replaced.
      if (statusOf(part) !== status) document.getElementById("news").textContent = statusOf(part);
    };
  });

  document.addEventListener("htmx:afterSwap", () => {
    restore();
    restore = () => {};
  });
}
