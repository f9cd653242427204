// A key presses the control that has it as its `data-key`; j and k walk the `data-step` links.
document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (typing && event.key === "Escape") event.target.blur();
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;

  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  const steps = [...document.querySelectorAll("[data-step]")];
  const stride = { j: 1, k: -1 }[event.key];
  if (control) {
    control.focus();
    if (!event.repeat) control.click();
  } else if (stride && steps.length) {
    steps[steps.indexOf(document.activeElement) + stride]?.focus();
  } else return;
  event.preventDefault();
});
