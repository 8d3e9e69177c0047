// The page changes between the two halves of a double click. The second must not press what has come under it.
const CONTROL = "button, a";
let first = {};

export function dropStrayClick(event) {
  const control = event.target.closest(CONTROL);
  const label = control?.textContent;
  if (event.detail <= 1) first = { control, label };
  else if (control && (control !== first.control || (control.matches(".action") && label !== first.label))) {
    event.preventDefault();
    event.stopPropagation();
  }
}
