// The frame, with its objects outlined and the answer drawn on it.

const SVG = "http://www.w3.org/2000/svg";
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function shape(name, attributes, ...children) {
  const element = document.createElementNS(SVG, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

const pathOf = (object) => object.outline.map((ring) => `M${ring.join("L")}Z`).join("");

export class Stage {
  // `onPoint(pixel)` is called while a tool is in hand, and `onChoose(id)` otherwise.
  constructor(svg, { onChoose, onPoint }) {
    Object.assign(this, { svg, onChoose, onPoint, cursor: null });
    this.picture = shape("image", {});
    this.marks = shape("g", {});
    svg.append(this.picture, this.marks);
    svg.addEventListener("click", (event) => this.#clicked(event));
    svg.addEventListener("keydown", (event) => this.#pressed(event));
  }

  draw(view) {
    const { frame, match, chosen, tool } = (this.view = view);
    const { width, height } = frame;
    const focused = document.activeElement?.dataset.object;
    const source = `/frames/${frame.frame}/picture`;
    this.svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.svg.classList.toggle("mending", Boolean(tool));
    this.svg.setAttribute("tabindex", tool ? 0 : -1);
    if (this.picture.getAttribute("href") !== source) {
      for (const [key, value] of Object.entries({ href: source, width, height })) this.picture.setAttribute(key, value);
    }
    if (!tool) this.cursor = null;

    const meant = match ? [...match.objects, match.destination] : [];
    const lit = frame.objects.filter((one) => meant.includes(one.object) || one.object === chosen);
    this.marks.replaceChildren(
      ...(meant.some(Boolean) ? [shape("path", { class: "veil", d: `M0 0H${width}V${height}H0Z${lit.map(pathOf).join("")}` })] : []),
      ...frame.objects.map((one) => this.#object(one, meant)),
      ...(this.cursor ? [shape("circle", { class: "cursor", cx: this.cursor[0], cy: this.cursor[1], r: width / 120 })] : []),
    );
    if (focused) this.marks.querySelector(`[data-object="${focused}"]`)?.focus();
  }

  #object(one, meant) {
    const { frame, match, chosen, names, tool } = this.view;
    const id = one.object, [x0, y0, x1] = one.box, size = Math.max(frame.width, frame.height * 1.3) / 52;
    const role = id === match?.destination ? "destination" : meant.includes(id) ? match.status : meant.some(Boolean) ? "aside" : "";
    const said = frame.lessons.findLast((lesson) => lesson.object === id);
    const isLabelled = id === chosen || (meant.includes(id) && meant.length < 6);
    const label = isLabelled ? names[id] ?? "" : said ? "✓" : "";
    const margin = size * 0.27 * label.length;
    const x = Math.max(margin, Math.min(frame.width - margin, (x0 + x1) / 2));
    return shape(
      "g",
      {
        class: `object ${role} ${match?.asked.includes(id) ? "asked" : ""}`,
        "data-object": id,
        role: "button",
        tabindex: tool ? -1 : 0,
        "aria-label": names[id] ?? `object ${id}`,
        "aria-pressed": id === chosen,
      },
      shape("path", { d: pathOf(one) }),
      shape("text", { x, y: Math.max(size, y0 - size / 2), "font-size": size }, label),
    );
  }

  #clicked(event) {
    if (!this.view) return;
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    if (this.view.tool) this.onPoint([x, y]);
    else this.onChoose(Number(event.target.closest(".object")?.dataset.object) || null);
  }

  // With a tool in hand, the arrows move a cursor, and Enter clicks there.
  #pressed(event) {
    const { frame, tool } = this.view, step = STEPS[event.key], isPress = ["Enter", " "].includes(event.key);
    if (tool && (step || isPress)) {
      const limits = [frame.width - 1, frame.height - 1], stride = frame.width / (event.shiftKey ? 16 : 100);
      const from = this.cursor ?? limits.map((limit) => limit / 2);
      this.cursor = from.map((value, axis) => Math.max(0, Math.min(limits[axis], value + (step?.[axis] ?? 0) * stride)));
      if (isPress) this.onPoint(this.cursor);
      this.draw(this.view);
    } else if (isPress && event.target.dataset.object) {
      this.onChoose(Number(event.target.dataset.object));
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  }
}
