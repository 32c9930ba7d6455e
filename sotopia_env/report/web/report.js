// The browser block: searching, filtering, ordering and opening entries.
// Cards are set as text. Only a detail is HTML, which the templates escaped and the page's policy keeps inert.

const PAGE = 25;
const SNIPPET = { before: 30, after: 110 };

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

async function unpack(script) {
  const binary = atob(script.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

/** A pattern for each word or "quoted phrase". What is typed is matched literally, in any case. */
function patternsOf(query) {
  const terms = [...query.matchAll(/["“]([^"“”]*)["”]?|[^\s"“]+/g)].map((match) => (match[1] ?? match[0]).trim());
  const literal = (term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
  return terms.filter(Boolean).map((term) => new RegExp(literal(term), "i"));
}

/** The first match in the entry's text, with a little of its line to each side. */
function snippet(entry, patterns) {
  const match = patterns.map((pattern) => pattern.exec(entry.text)).find(Boolean);
  if (!match) return "";
  const end = match.index + match[0].length;
  const before = entry.text.slice(0, match.index).split("\n").pop();
  const lead = before.length > SNIPPET.before ? `…${before.slice(-SNIPPET.before)}` : before;
  const after = entry.text.slice(end, end + SNIPPET.after).split("\n")[0];
  return element("span", "snippet", lead, element("mark", "", match[0]), after);
}

function card(entry, patterns) {
  const head = element("span", "line", element("b", "", entry.title), element("span", "badge", entry.badge));
  const lines = entry.lines.map((pair) => element("span", "line", ...pair.map((text) => element("span", "", text))));
  const link = element("a", "", head, ...lines, snippet(entry, patterns));
  link.href = `#open=${encodeURIComponent(entry.id)}`;
  return element("li", "", link);
}

/** Marks the matches in an open entry, without touching its markup. */
function highlight(root, patterns) {
  if (!CSS.highlights) return;
  const found = new Highlight();
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    for (const match of patterns.flatMap((pattern) => [...walker.currentNode.data.matchAll(new RegExp(pattern, "gi"))])) {
      const range = new Range();
      range.setStart(walker.currentNode, match.index);
      range.setEnd(walker.currentNode, match.index + match[0].length);
      found.add(range);
    }
  }
  CSS.highlights.set("found", found);
}

class Browser {
  entries = [];
  matches = [];
  patterns = [];
  filters = new Map();
  current = null;

  constructor(root) {
    const find = (selector) => root.querySelector(selector);
    this.root = root;
    this.search = find("input");
    this.order = find(".order");
    this.results = find(".results");
    this.count = find(".count");
    this.list = find("ol");
    this.more = find(".more");
    this.reader = find(".reader");
    this.article = find("article");
    this.details = root.querySelectorAll("script.details");
    this.images = root.querySelectorAll("script.images");
  }

  async start() {
    for (const [pack, script] of this.root.querySelectorAll("script.cards").entries()) {
      for (const [offset, entry] of (await unpack(script)).entries()) {
        const labels = [entry.title, entry.badge, ...entry.lines.map(([name]) => name)].join("\n");
        this.entries.push({ ...entry, labels, pack, offset });
      }
    }
    this.addControls();
    this.listen();
    this.refresh();
    await this.follow();
    this.root.ariaBusy = "false";
  }

  /** A menu for each filter that tells entries apart, and two orders for each number. */
  addControls() {
    const values = new Map();
    const numbers = new Set();
    for (const entry of this.entries) {
      for (const [name, held] of Object.entries(entry.filters)) {
        if (!values.has(name)) values.set(name, new Map());
        for (const value of held) values.get(name).set(value, (values.get(name).get(value) ?? 0) + 1);
      }
      for (const [name, value] of Object.entries(entry.numbers)) if (value !== null) numbers.add(name);
    }
    for (const [name, counts] of values) {
      if ([...counts.values()].every((count) => count === this.entries.length)) continue;
      const options = [...counts.keys()].sort().map((value) => new Option(value, value));
      const menu = element("select", "", new Option(`${name}: any`, ""), ...options);
      menu.ariaLabel = name;
      this.filters.set(name, menu);
      this.order.before(menu);
    }
    for (const name of numbers) {
      this.order.append(new Option(`${name}, highest first`, `-${name}`), new Option(`${name}, lowest first`, `+${name}`));
    }
  }

  listen() {
    this.root.addEventListener("input", (event) => {
      if (!event.target.closest(".controls")) return;
      this.refresh();
      this.root.classList.remove("reading");
      if (!this.matches.includes(this.current)) this.open(this.matches[0]);
    });
    this.more.addEventListener("click", () => this.extend());
    this.list.addEventListener("click", (event) => {
      if (event.target.closest("a")?.hash === location.hash) this.follow(); // the address will not change
    });
    this.list.addEventListener("keydown", (event) => {
      const item = event.target.closest("li");
      const next = { ArrowDown: item.nextElementSibling, ArrowUp: item.previousElementSibling }[event.key];
      if (!next) return;
      event.preventDefault();
      next.firstChild.focus();
      next.firstChild.click();
    });
    addEventListener("hashchange", () => this.follow());
    for (const button of document.querySelectorAll("[data-filters]")) {
      button.addEventListener("click", () => this.choose(JSON.parse(button.dataset.filters)));
    }
  }

  choose(wanted) {
    for (const [name, menu] of this.filters) menu.value = wanted[name] ?? "";
    this.search.value = "";
    this.search.dispatchEvent(new Event("input", { bubbles: true }));
    this.root.scrollIntoView();
  }

  refresh() {
    const chosen = [...this.filters].filter(([, menu]) => menu.value).map(([name, menu]) => [name, menu.value]);
    this.patterns = patternsOf(this.search.value);
    this.matches = this.entries.filter(
      (entry) =>
        chosen.every(([name, value]) => entry.filters[name]?.includes(value)) &&
        this.patterns.every((pattern) => pattern.test(entry.labels) || pattern.test(entry.text)),
    );
    if (this.order.value) {
      const sign = this.order.value[0] === "-" ? -1 : 1;
      const name = this.order.value.slice(1);
      // An entry without the number goes last in either order: it is not a zero.
      const rank = (entry) => sign * (entry.numbers[name] ?? sign * Number.MAX_VALUE);
      this.matches.sort((one, other) => rank(one) - rank(other));
    }
    const [some, all] = [this.matches, this.entries].map((each) => each.length.toLocaleString("en"));
    this.count.textContent = `${some} of ${all} ${this.root.dataset.noun}`;
    this.list.replaceChildren();
    this.results.scrollTop = 0;
    this.extend();
    highlight(this.article, this.patterns);
  }

  extend() {
    const shown = this.list.children.length;
    this.list.append(...this.matches.slice(shown, shown + PAGE).map((entry) => card(entry, this.patterns)));
    this.more.hidden = this.list.children.length === this.matches.length;
    this.markCurrent();
  }

  markCurrent() {
    for (const [at, item] of [...this.list.children].entries()) {
      item.firstChild.ariaCurrent = this.matches[at] === this.current ? "true" : null;
    }
  }

  /** Opens the entry that the address names. On a phone it then takes the place of the list. */
  async follow() {
    const id = new URLSearchParams(location.hash.slice(1)).get("open");
    const named = this.entries.find((entry) => entry.id === id);
    this.root.classList.toggle("reading", Boolean(named));
    if (named || !this.current) await this.open(named ?? this.matches[0]);
    const item = this.list.querySelector("[aria-current]");
    if (named && this.list.offsetParent) {
      this.reader.scrollIntoView({ block: "nearest" });
      item?.scrollIntoView({ block: "nearest" });
    } else if (named) {
      this.reader.focus({ preventScroll: true });
      this.reader.scrollIntoView();
    } else if (location.hash === "#list") {
      (item ?? this.root).scrollIntoView({ block: item ? "center" : "start" });
    }
  }

  async open(entry) {
    this.current = entry;
    this.markCurrent();
    if (!entry) return this.article.replaceChildren(element("p", "quiet", "Nothing matches."));
    if (this.unpacked?.pack !== entry.pack) this.unpacked = { pack: entry.pack, details: unpack(this.details[entry.pack]) };
    const details = await this.unpacked.details;
    if (this.current !== entry) return; // another was chosen meanwhile
    this.article.innerHTML = details[entry.offset];
    for (const image of this.article.querySelectorAll("[data-image]")) {
      image.src = this.images[image.dataset.image].textContent;
    }
    this.reader.scrollTop = 0;
    highlight(this.article, this.patterns);
  }
}

const root = document.querySelector(".browser");
if (root) await new Browser(root).start();
