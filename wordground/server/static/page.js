// The page's state and its controls. People's words are only ever put into it as text.

import { Stage } from "./stage.js";

const POLL = 700; // milliseconds
const STATUS = { found: ["Found", "good"], ambiguous: ["Several fit", "fair"], unsure: ["Not sure", "fair"], none: ["Nothing fits", "poor"] };
const HINTS = {
  new: "Click the thing that has no outline of its own.",
  add: "Click the part, or the other outline, that belongs to it.",
  cut: "Click the part that does not belong to it.",
  wrong: "Click the one that you meant.",
};
const NOT = { en: (word) => `this is not ${word}`, es: (word) => `no es ${word}`, hi: (word) => `यह ${word} नहीं है` };
const LANGUAGES = new Intl.DisplayNames(["en"], { type: "language" });

const $ = (id) => document.getElementById(id);
const state = {
  server: null, frame: null, names: {}, words: {}, chosen: null, tool: null,
  talk: null, match: null, isCorrecting: false, isLive: false, changes: [],
};
const stage = new Stage($("canvas"), { onChoose: guarded(choose), onPoint: guarded((at) => mend(state.tool, at)) });
let opened = 0, fading;

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function say(text, failed = false) {
  $("message").textContent = text.charAt(0).toUpperCase() + text.slice(1);
  $("message").classList.toggle("failed", failed);
  clearTimeout(fading);
  fading = setTimeout(() => ($("message").textContent = ""), failed ? 12000 : 5000);
}

function guarded(action) {
  return async (...given) => {
    try {
      await action(...given);
    } catch (error) {
      say(error.message, true);
    }
    render();
  };
}

async function call(method, path, body) {
  const isJson = body && !(body instanceof FormData);
  const options = { method, body: isJson ? JSON.stringify(body) : body, headers: isJson ? { "content-type": "application/json" } : {} };
  const response = await fetch(path, options).catch(() => Promise.reject(new Error("the server does not answer. Is it still running?")));
  const content = await response.json().catch(() => ({ error: "the server failed; its terminal says why." }));
  if (!response.ok) throw new Error(content.error);
  return content;
}

function about(route, body = {}, frame = state.frame) {
  if (!frame) throw new Error("open a frame first.");
  return call("POST", `/frames/${frame.frame}/${route}`, { language: $("language").value, ...body });
}

async function looking(work) {
  $("stage").ariaBusy = true;
  return work.finally(() => ($("stage").ariaBusy = false));
}

// Of several frames asked for in quick succession, only the last is shown.
async function show(request) {
  const turn = ++opened, frame = await request;
  const [namings, phrases] = await Promise.all([about("describe", {}, frame), about("refer", {}, frame).catch(() => [])]);
  const isSame = frame.frame === state.frame?.frame, isSameStream = frame.stream && frame.stream === state.frame?.stream;
  const talk = state.talk && (isSame ? state.talk : isSameStream ? { ...state.talk, replies: [] } : null);
  const match = talk && (await about("find", talk, frame));
  if (turn !== opened) return;
  const chosen = (isSame || isSameStream) && frame.objects.some((one) => one.object === state.chosen) ? state.chosen : null;
  Object.assign(state, {
    frame, talk, match, chosen,
    words: Object.fromEntries(namings.map((one) => [one.object, Object.keys(one.words)])),
    names: Object.fromEntries(phrases.map((one) => [one.object, one.text])),
  });
  if (!isSame && !isSameStream) Object.assign(state, { tool: null, isCorrecting: false });
  if (!isSame && !frame.objects.length) say(frame.made_out ? "nothing is on this table." : "this frame cannot be made out.", true);
}

const open = (id) => show(call("GET", `/frames/${id}`));
const visit = (id) => ((state.isLive = false), looking(open(id)));

async function sync() {
  const before = state.server, now = (state.server = await call("GET", "/state"));
  if (now.languages.join() !== before?.languages.join()) {
    const kept = $("language").value;
    $("language").replaceChildren(...now.languages.map((code) => new Option(LANGUAGES.of(code), code, false, code === kept)));
  }
  if (JSON.stringify(now) !== JSON.stringify(before)) renderLists();
  if (!state.frame && now.latest && now.latest !== before?.latest && !opened) state.isLive = true;
  if (state.isLive && now.latest && now.latest !== state.frame?.frame) await open(now.latest);
  else if (!before && now.frames.length) await visit(now.frames[0].frame);
  else if (state.frame && before.version !== now.version) await open(state.frame.frame);
}

async function talk(text, replies) {
  state.match = await about("find", { text, replies });
  Object.assign(state, { talk: { text, replies }, chosen: null, isCorrecting: false, tool: null });
}

async function reply(text) {
  state.isLive = false;
  await talk(state.talk.text, [...state.talk.replies, text]);
  $("reply-text").value = "";
  render();
  $(state.match.question ? "yes" : state.match.status === "found" ? "remember" : "request").focus();
}

async function teach(text, object) {
  const taught = await about("teach", { text, object });
  state.changes.push(taught.change);
  // A request that has just been taught is asked again, to show what it does now.
  Object.assign(state, state.talk?.text === text ? { talk: { text, replies: [] } } : { talk: null, match: null });
  say(!taught.changed ? "I knew that already, but have noted it." : taught.new_words.length ? `learned “${taught.new_words.join("”, “")}”.` : "learned.");
  await sync();
}

async function choose(object) {
  Object.assign(state, { chosen: object, isLive: state.isLive && !object });
  if (object && state.isCorrecting) {
    state.isCorrecting = false;
    await teach(state.talk.text, object);
  } else if (object) {
    render();
    if (matchMedia("(pointer: fine)").matches) $("saying").focus();
  }
}

async function mend(action, at) {
  const known = state.frame.objects.map((one) => one.object);
  const frame = await looking(call("POST", `/frames/${state.frame.frame}/mend`, { action, at, object: state.chosen }));
  state.changes.push(frame.change);
  if (action === "new") Object.assign(state, { tool: null, chosen: frame.objects.find((one) => !known.includes(one.object))?.object });
  await show(frame);
}

async function undo(change) {
  state.changes = state.changes.filter((one) => one !== change);
  await call("DELETE", `/changes/${change}`);
  say("undone.");
  await sync();
}

// One frame's files are told apart by their names, as on disk. Pictures alone are each a frame.
async function upload(files) {
  const roleOf = ({ name }) => (/\.(json|ya?ml|txt)$/i.test(name) ? "camera" : /depth/i.test(name) ? "depth" : /mask/i.test(name) ? "mask" : "colour");
  const colours = files.filter((file) => roleOf(file) === "colour"), others = files.filter((file) => !colours.includes(file));
  if (!colours.length || (colours.length > 1 && others.some((file) => roleOf(file) !== "camera"))) {
    throw new Error("give one colour picture with its depth and camera, or several colour pictures alone.");
  }
  state.isLive = false;
  for (const colour of colours) {
    const form = new FormData();
    for (const file of [colour, ...others]) form.set(roleOf(file), file);
    await looking(show(call("POST", "/frames", form)));
  }
  await sync();
}

function stopCamera() {
  $("video").srcObject?.getTracks().forEach((track) => track.stop());
  $("video").srcObject = null;
}

async function useCamera() {
  const video = $("video");
  if (!navigator.mediaDevices) throw new Error("a browser lends its camera only on localhost. Use Open pictures to take a photo.");
  if (!video.srcObject) {
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment", width: { ideal: 1280 } } });
    return video.play();
  }
  const canvas = element("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  stopCamera();
  await upload([new File([await new Promise((done) => canvas.toBlob(done))], "photo.png")]);
}

function render() {
  const { frame, match, chosen, tool, server } = state, isFilming = Boolean($("video").srcObject);
  if (frame) stage.draw(state);
  $("canvas").toggleAttribute("hidden", !frame || isFilming);
  $("empty").hidden = Boolean(frame) || isFilming;
  $("video").hidden = $("camera-off").hidden = !isFilming;
  $("camera").textContent = isFilming ? "Take the picture" : "Use the camera";
  $("live").ariaPressed = state.isLive;
  $("frame-name").textContent = frame ? `${frame.image} · ${frame.objects.length} object${frame.objects.length === 1 ? "" : "s"}` : "";
  $("hint").textContent = HINTS[state.isCorrecting ? "wrong" : tool] ?? "";
  $("hint").hidden = !$("hint").textContent;
  for (const button of $("strip").children) button.ariaCurrent = button.dataset.frame === frame?.frame;

  $("answer").hidden = !match;
  if (match) {
    const isFound = match.status === "found", place = isFound && match.centroid;
    [$("status").textContent, $("status").className] = STATUS[match.status];
    const names = isFound ? match.objects.map((one) => state.names[one] ?? `object ${one}`).join(", ") : "";
    const facts = [names, match.question ? "" : `${Math.min(99, Math.round(100 * match.confidence))}% sure`, place && `${Math.hypot(...place).toFixed(2)} m away`];
    $("detail").textContent = facts.filter(Boolean).join(" · ");
    $("question").textContent = match.question ?? match.reason ?? "";
    $("reply").hidden = !match.asked.length;
    $("remember").hidden = !(isFound && match.objects.length === 1 && state.talk.replies.length);
    $("wrong").hidden = Boolean(match.question);
  }

  $("chosen").hidden = !chosen;
  $("unchosen").hidden = Boolean(chosen);
  $("phrase").textContent = state.names[chosen] ?? `object ${chosen}`;
  renderWords(state.words[chosen] ?? []);
  for (const button of $("tools").querySelectorAll("button")) {
    button.disabled = !frame || (!chosen && button.dataset.tool !== "new");
    if (button.dataset.tool) button.ariaPressed = button.dataset.tool === tool;
  }
  $("undo").disabled = !state.changes.length;
  $("train").disabled = !server?.lessons.length || server.training?.status === "running";
}

function renderWords(words) {
  const not = NOT[$("language").value];
  if ($("words").dataset.shown === ($("words").dataset.shown = words.join())) return;
  $("words").replaceChildren(...words.map((word) => element(
    "button",
    { ariaLabel: `It is not: ${word}`, title: "That is wrong", disabled: !not, onclick: guarded(() => teach(not(word), state.chosen)) },
    word,
  )));
}

function renderLists() {
  const { model, data, frames, lessons, problems, training } = state.server;
  $("about").textContent = `${model} · kept in ${data}`;
  const shown = new Map([...$("strip").children].map((button) => [button.dataset.frame, button]));
  if ([...shown.keys()].join() !== frames.map((one) => one.frame).join()) {
    $("strip").replaceChildren(...frames.map(({ frame, image }) => {
      if (shown.has(frame)) return shown.get(frame);
      const picture = element("img", { loading: "lazy", alt: image, src: `/frames/${frame}/picture?side=180` });
      const button = element("button", { title: image, onclick: guarded(() => visit(frame)) }, picture);
      button.dataset.frame = frame;
      return button;
    }));
  }
  $("count").textContent = lessons.length ? `${lessons.length} sentence${lessons.length > 1 ? "s" : ""}` : "nothing yet";
  if ($("lessons").dataset.shown !== ($("lessons").dataset.shown = lessons.map((one) => one.change).join())) {
    $("lessons").replaceChildren(...lessons.toReversed().map(({ change, text, frame }) => element(
      "li",
      {},
      element("button", { disabled: !frame, onclick: guarded(() => revisit(frame, change)) }, text),
      element("button", { ariaLabel: `Remove: ${text}`, onclick: guarded(() => undo(change)) }, "Remove"),
    )));
  }
  $("problems").replaceChildren(...problems.slice(0, 5).map(({ file, problem }) => element("li", {}, `${file}: ${problem}`)));
  $("training").hidden = !training;
  if (training) {
    $("progress").value = training.progress;
    $("training-stage").className = training.status === "failed" ? "poor" : "";
    $("training-stage").textContent = training.checkpoint ? `Trained, in use, and saved as ${training.checkpoint}` : training.stage;
  }
}

async function revisit(frame, change) {
  await visit(frame);
  state.chosen = state.frame.lessons.find((one) => one.change === change)?.object ?? null;
}

async function suggest() {
  const [best] = await looking(call("GET", "/suggestions"));
  if (!best) return say("every object has been described.");
  Object.assign(state, { talk: null, match: null });
  await visit(best.frame);
  await choose(best.object);
}

const clicks = {
  yes: () => reply("yes"),
  no: () => reply("no"),
  remember: () => teach(state.talk.text, state.match.object),
  wrong: () => Object.assign(state, { isCorrecting: true, isLive: false, tool: null }),
  undo: () => undo(state.changes.at(-1)),
  delete: () => mend("delete"),
  open: () => $("files").click(),
  camera: useCamera,
  "camera-off": stopCamera,
  live: () => (state.isLive = !state.isLive) && !state.server.latest && say("waiting for a robot to post a frame."),
  suggest,
  train: async () => (await call("POST", "/train", { model: $("model").value }), sync()),
  save: async () => say(`saved as ${(await call("POST", "/checkpoint")).checkpoint}`),
};
const forms = {
  ask: () => talk($("request").value, []),
  reply: () => reply($("reply-text").value),
  async teach() {
    const text = $("saying").value;
    await teach(text, state.chosen);
    if ($("saying").value === text) $("saying").value = ""; // the next sentence may have been begun
  },
};
for (const [id, action] of Object.entries(clicks)) $(id).onclick = guarded(action);
for (const [id, action] of Object.entries(forms)) $(id).onsubmit = guarded((event) => (event.preventDefault(), action()));
for (const button of $("tools").querySelectorAll("[data-tool]")) {
  button.onclick = guarded(() => {
    Object.assign(state, { tool: state.tool === button.dataset.tool ? null : button.dataset.tool, isLive: false, isCorrecting: false });
    render();
    if (state.tool) $("canvas").focus();
  });
}
$("language").onchange = guarded(() => (Object.assign(state, { talk: null, match: null }), state.frame && open(state.frame.frame)));
$("files").onchange = guarded(async ({ target }) => {
  const files = [...target.files];
  target.value = "";
  await upload(files);
});
document.ondragover = document.ondragleave = (event) => {
  event.preventDefault();
  $("stage").classList.toggle("dropping", event.type === "dragover");
};
document.ondrop = guarded((event) => (document.ondragleave(event), upload([...event.dataTransfer.files])));
document.onkeydown = (event) => {
  const isTyping = event.target.matches("input") && event.target.value, { frames = [] } = state.server ?? {};
  const place = frames.findIndex((one) => one.frame === state.frame?.frame), inField = event.target.matches("input, select");
  const action = {
    Escape: () => Object.assign(state, state.tool || state.isCorrecting ? { tool: null, isCorrecting: false } : { chosen: null }),
    z: (event.ctrlKey || event.metaKey) && !isTyping && state.changes.length && clicks.undo,
    "/": !inField && (() => $("request").select()),
    "[": !inField && frames[place - 1] && (() => visit(frames[place - 1].frame)),
    "]": !inField && frames[place + 1] && (() => visit(frames[place + 1].frame)),
  }[event.key];
  if (action) {
    event.preventDefault();
    guarded(action)();
  }
};

for (;;) {
  const before = JSON.stringify([state.server, state.frame?.frame]);
  await sync().catch((error) => say(error.message, true));
  if (before !== JSON.stringify([state.server, state.frame?.frame])) render();
  await new Promise((done) => setTimeout(done, state.isLive ? POLL / 4 : POLL));
}
