"""The organisers' pages. They parse a form, call an act and render."""
