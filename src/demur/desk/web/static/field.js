// One field of the form: its suggestions' keys, and a list that finds codes by number or name.

const SHOWN = 8;

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const compact = (text) => plain(text).replace(/[^\p{L}\p{N}]/gu, "");

// The code itself first, then codes that begin so, then names by how early and short they match.
export function findCodes(codes, query) {
  const typed = compact(query);
  const words = plain(query).split(/\s+/).filter(Boolean);
  const rank = ([code, name]) => {
    if (typed && compact(code).startsWith(typed)) return compact(code) === typed ? 0 : 1;
    const label = ` ${plain(`${code} ${name}`).replace(/[_(,]/g, " ")}`;
    if (words.every((word) => label.includes(` ${word}`))) return 2 + label.length / 1000;
    return words.every((word) => label.includes(word)) ? 3 + label.length / 1000 : Infinity;
  };
  return codes
    .map((entry) => [rank(entry), entry])
    .filter(([place]) => place < Infinity)
    .sort(([first], [second]) => first - second)
    .map(([, entry]) => entry);
}

export class Field {
  #codes;
  #matches = [];
  #active = 0;
  #isTyping = false;

  // `moves` has `next()`, to the next open field, and `step(by)`, to a neighbour.
  constructor(element, moves) {
    this.element = element;
    this.moves = moves;
    this.input = element.querySelector("[role=combobox]");
    this.isNew = element.querySelector("[type=hidden]");
    this.list = element.querySelector("[role=listbox]");
    this.buttons = [...element.querySelectorAll("[data-key]")];
    for (const button of this.buttons) {
      button.addEventListener("mousedown", (event) => event.preventDefault()); // keep the focus
      button.addEventListener("click", () => this.#take(button.dataset.code, button.dataset.name));
    }
    this.input.addEventListener("focus", () => this.input.select());
    this.input.addEventListener("blur", () => this.#close());
    this.input.addEventListener("input", () => this.#search());
    this.input.addEventListener("keydown", (event) => this.#press(event));
    this.#mark();
    this.#load();
  }

  get needsAnswer() {
    return this.input.ariaRequired === "true" && !this.input.value.trim();
  }

  get choice() {
    const name = this.element.querySelector(".name").textContent;
    return [this.input.value, name, Boolean(this.isNew.value)];
  }

  set(code, name = "", isNew = false) {
    this.input.value = code;
    this.isNew.value = isNew ? "yes" : "";
    this.#mark(name);
    this.input.dispatchEvent(new Event("change", { bubbles: true }));
  }

  #take(code, name, isNew) {
    this.set(code, name, isNew);
    this.#close();
    this.moves.next();
  }

  #close() {
    this.#isTyping = false;
    this.#show([]);
  }

  #mark(name = "") {
    const label = this.element.querySelector(".name");
    label.textContent = this.input.value ? name : label.dataset.standing;
    this.element.classList.toggle("answered", Boolean(this.input.value));
  }

  #press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
    const { value, selectionStart, selectionEnd } = this.input;
    const replacesAll = selectionEnd - selectionStart === value.length;
    const button = replacesAll && this.buttons.find((each) => each.dataset.key === event.key);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (button) {
      if (!event.repeat) button.click();
    } else if (step && this.#matches.length) {
      this.#show(this.#matches, (this.#active + step + this.#matches.length) % this.#matches.length);
    } else if (step) {
      this.moves.step(step);
    } else if (event.key === "Enter") {
      this.#enter();
    } else if (event.key === "Escape") {
      this.set("");
      this.#close();
    } else {
      return;
    }
    event.preventDefault();
  }

  #enter() {
    if (this.#matches.length) this.#take(...this.#matches[this.#active]);
    else if (!this.needsAnswer) this.moves.next();
  }

  // The list is kept for the next reports, so that it is there before the first key.
  async #load() {
    const [address, key] = [this.element.dataset.codes, `codes ${this.input.name}`];
    let kept = JSON.parse(sessionStorage.getItem(key));
    if (kept?.address !== address) {
      kept = { address, codes: await (await fetch(address)).json() };
      sessionStorage.setItem(key, JSON.stringify(kept));
    }
    this.#codes = kept.codes;
    if (this.#isTyping) this.#search();
  }

  #search() {
    const query = this.input.value.trim();
    this.#isTyping = true;
    this.isNew.value = "";
    this.#mark();
    if (!this.#codes || !query) return this.#show([]);
    const found = findCodes(this.#codes, query).slice(0, SHOWN);
    const isKnown = found.some(([code]) => compact(code) === compact(query));
    // With no match, Enter must not make a new code of a slip: that takes an arrow too.
    const kept = found.length ? found : [[query, "is not in the list", false]];
    this.#show(isKnown ? found : [...kept, [query, "as a new code", true]]);
  }

  #show(matches, active = 0) {
    [this.#matches, this.#active] = [matches, active];
    const options = matches.map((match, index) => {
      const option = document.createElement("li");
      const code = Object.assign(document.createElement("b"), { textContent: match[0] });
      option.append(code, " ", match[1]);
      Object.assign(option, { id: `${this.list.id}-${index}`, role: "option" });
      option.ariaSelected = index === active;
      option.addEventListener("mousedown", (event) => {
        event.preventDefault();
        this.#take(...match);
      });
      return option;
    });
    this.list.replaceChildren(...options);
    this.list.hidden = !matches.length;
    this.input.ariaExpanded = matches.length > 0;
    if (matches.length) this.input.setAttribute("aria-activedescendant", options[active].id);
    else this.input.removeAttribute("aria-activedescendant");
  }
}
