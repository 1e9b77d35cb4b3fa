// A report's page: the focus, the evidence for the field in focus, the draft and the lease.

import { Field } from "./field.js";

const RENEW_EVERY = 60_000;

const form = document.querySelector(".coding");
const text = document.querySelector("#text");
const save = document.querySelector("#save");
const address = form.getAttribute("action"); // `form.action` is the buttons of that name
const evidence = new Map([[text.dataset.evidence, Promise.resolve(text.innerHTML)]]);

function scrollToEvidence() {
  const strongest = text.querySelector(".held") ?? text.querySelector(".f4, .a4");
  if (strongest) text.scrollTop = strongest.offsetTop - text.clientHeight / 3;
}

async function showEvidence(source) {
  if (!source || source === text.dataset.evidence) return;
  text.dataset.evidence = source;
  if (!evidence.has(source)) {
    const request = fetch(source, { redirect: "error" });
    evidence.set(source, request.then((answer) => answer.ok && answer.text()).catch(() => false));
  }
  const html = await evidence.get(source); // the server's own template, which escapes the text
  if (!html || source !== text.dataset.evidence) return;
  text.innerHTML = html;
  scrollToEvidence();
}

// Codes that are chosen and not yet saved outlast a reload. No note or text is stored.
function keepDraft(fields) {
  const key = `${address} ${form.elements.revision.value}`;
  const draft = JSON.parse(sessionStorage.getItem("draft"));
  if (draft?.key === key && !fields.some((field) => field.input.value)) {
    fields.forEach((field, index) => field.set(...draft.choices[index]));
  }
  form.addEventListener("change", () => {
    const choices = fields.map((field) => field.choice);
    sessionStorage.setItem("draft", JSON.stringify({ key, choices }));
  });
}

// Only someone who is at work keeps their lease.
function keepLease() {
  let renewed = Date.now();
  async function renew() {
    if (Date.now() - renewed < RENEW_EVERY) return;
    renewed = Date.now();
    const headers = { "X-CSRFToken": form.elements.csrf_token.value };
    const answer = await fetch(`${address}/lease`, { method: "POST", headers });
    document.querySelector("#lost").hidden = !answer.redirected && (await answer.json()).held;
  }
  for (const name of ["keydown", "pointerdown", "wheel"]) addEventListener(name, renew);
}

function startCoding() {
  const fields = [...form.querySelectorAll(".field")].map((element, index) => {
    const step = (by) => (fields[Math.max(index + by, 0)]?.input ?? save).focus();
    return new Field(element, { next, step });
  });

  function next() {
    (fields.find((field) => field.needsAnswer)?.input ?? save).focus();
  }

  for (const field of fields) {
    field.input.addEventListener("focus", () => showEvidence(field.element.dataset.evidence));
  }
  save.addEventListener("keydown", (event) => {
    if (event.key === "ArrowUp") fields.at(-1)?.input.focus();
    // A key that is held down must not confirm the next report too.
    if (event.key === "ArrowUp" || event.repeat) event.preventDefault();
  });
  keepDraft(fields);
  keepLease();
  next();
}

form.addEventListener("submit", (event) => {
  const needsWords = ["ask", "answer", "note"].includes(event.submitter?.value);
  if (!needsWords || form.elements.note.value.trim()) return;
  event.preventDefault();
  form.elements.note.focus();
});

form.addEventListener("keydown", (event) => {
  const pages = { PageDown: 1, PageUp: -1 }[event.key];
  if (!pages) return;
  event.preventDefault();
  text.scrollBy(0, 0.8 * pages * text.clientHeight);
});

scrollToEvidence();
if (save) startCoding();
