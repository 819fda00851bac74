// The answers that are typed: a grade, or a number.

export function choice(desk) {
  const buttons = new Map([...document.querySelectorAll(".grade")].map((button) => [button.dataset.value, button]));
  let typed = "";

  function mark(value) {
    for (const [grade, button] of buttons) button.setAttribute("aria-pressed", grade === String(value));
  }

  function give(grade) {
    typed = "";
    if (!desk.ready || !buttons.has(grade)) return;
    mark(grade);
    desk.answer({ value: Number(grade) });
    desk.advance(`grade ${grade}`);
  }

  // A grade is given as soon as it can be no other. On a scale with 1 and 10, 1 needs Enter.
  function type(character) {
    const fitting = [...buttons.keys()].filter((grade) => grade.startsWith(typed + character));
    typed = fitting.length ? typed + character : "";
    if (fitting.length === 1 && fitting[0] === typed) give(typed);
  }

  for (const [grade, button] of buttons) {
    // The second half of a double click would grade the next photo unseen.
    button.addEventListener("click", (event) => event.detail > 1 && desk.justOpened() || give(grade));
  }
  const characters = [...new Set([...buttons.keys()].join(""))];
  return {
    open(item, photo, answer) {
      typed = "";
      mark(answer.value);
      return [];
    },
    keys: { ...Object.fromEntries(characters.map((key) => [key, () => type(key)])), Enter: () => give(typed) },
  };
}

export function number(desk) {
  const input = document.getElementById("number"), fault = document.getElementById("fault");
  let saved;

  function save() {
    const text = input.value.trim().replace("\u2212", "-").replace(",", ".");
    if (!/^[+-]?(\d+\.?\d*|\.\d+)$/.test(text)) return false;
    if (Number(text) !== saved) desk.answer({ value: saved = Number(text) });
    return true;
  }

  return {
    input,
    settle: save,
    open(item, photo, answer) {
      input.value = (saved = answer.value) ?? "";
      fault.textContent = "";
      input.focus({ preventScroll: true });
      input.select();
      return [];
    },
    keys: {
      Enter() {
        if (save()) desk.advance(String(saved));
        else fault.textContent = "Type a number, such as -3.25.";
      },
    },
  };
}
