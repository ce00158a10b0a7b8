"use strict";
// Steps through the task graph's versions. Until the reader steps, it shows the latest.
let chosenVersion = null;

function showVersion(step = 0) {
  const captions = [...document.querySelectorAll("#versions > p")];
  if (!captions.length) return;
  if (step) chosenVersion = Math.min(captions.length, Math.max(1, (chosenVersion ?? captions.length) + step));
  const version = chosenVersion ?? captions.length;
  captions.forEach((caption, index) => caption.toggleAttribute("hidden", index + 1 !== version));
  for (const button of document.querySelectorAll("[data-step]")) {
    button.ariaDisabled = !captions[version - 1 + Number(button.dataset.step)];
  }
  if (chosenVersion === null) return;
  for (const part of document.querySelectorAll("[data-since]")) {
    part.classList.toggle("to-come", Number(part.dataset.since) > version);
  }
  for (const box of document.querySelectorAll("[data-held]")) {
    const held = JSON.parse(box.dataset.held);
    box.classList.toggle("changed", version in held);
    const since = Object.keys(held).findLast((number) => Number(number) <= version);
    box.querySelector(".holder")?.replaceChildren(held[since] ?? "");
  }
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-step]");
  if (button) showVersion(Number(button.dataset.step));
});
showVersion();
