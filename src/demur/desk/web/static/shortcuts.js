// On every page: Alt and a letter works the element that declares it in aria-keyshortcuts.

document.addEventListener("keydown", (event) => {
  if (!event.altKey || event.ctrlKey || event.metaKey || event.repeat) return;
  // On a Mac, Alt changes the character, so the key's place names the letter there.
  const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.slice(3);
  const target = document.querySelector(`[aria-keyshortcuts="Alt+${CSS.escape(letter)}"]`);
  if (!target) return;
  event.preventDefault();
  target.focus();
  target.click();
});

// The browser would send all of a large file before it showed the server's refusal.
document.addEventListener("change", ({ target }) => {
  const limit = target.dataset.megabytes;
  if (!limit) return;
  const tooLarge = target.files[0]?.size > limit * 1e6;
  target.setCustomValidity(tooLarge ? `This file is over ${limit} MB.` : "");
  target.reportValidity();
});
