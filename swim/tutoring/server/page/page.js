// Text from the user, the model and the run goes into the page only as text, never as markup.
const ENDINGS = { length: "cut off at the length limit", content_filter: "every draft was empty or a copy" };
const $ = (id) => document.getElementById(id);

let tasks = [];
let messages = [];
let pending = new AbortController();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function report(problem) {
  $("problem").textContent = problem;
  $("problem").hidden = !problem;
}

async function api(path, options = {}) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${$("key").value}` };
  const response = await fetch(`v1/${path}`, { headers, ...options });
  const body = await response.json();
  if (response.status === 401) $("unlock").hidden = false;
  if (!response.ok) throw new Error(body.error.message);
  return body;
}

const chosenTask = () => tasks[$("task").selectedIndex];

function modelName() {
  if (!tasks.length) return $("student").value;
  const scores = [...$("traits").querySelectorAll("select")].map((select) => `${select.name}=${select.value}`);
  return `${chosenTask().name}:${scores.join(",")}`;
}

function showTask() {
  const { traits, passage } = chosenTask();
  const pickers = Object.entries(traits).map(([name, levels]) => {
    const select = element("select", { name }, ...levels.map((level) => new Option(level, level)));
    select.selectedIndex = Math.floor(levels.length / 2);
    return element("label", {}, name.replaceAll("_", " "), select);
  });
  $("traits").replaceChildren(...pickers);
  $("passage").textContent = passage;
  $("reading").hidden = !passage;
}

function bubble(role, text, note) {
  const speaker = role === "user" ? "You" : "Student";
  const heading = element("small", {}, note ? `${speaker} (${note})` : speaker);
  return element("article", { className: role }, heading, element("p", {}, text));
}

function showLast() {
  $("log").lastElementChild.scrollIntoView({ block: "end" });
}

function readyToSend() {
  const opening = tasks.length && !messages.length;
  $("message").placeholder = messages.length ? "Reply to the student" : "Type a problem";
  $("message").readOnly = opening; // a writer is given the task as it was trained on
  $("send").textContent = opening ? "Ask for the essay" : "Send";
  $("send").disabled = false;
  if (opening) $("message").value = chosenTask().text || chosenTask().name;
}

function restart() {
  pending.abort();
  messages = [];
  $("log").replaceChildren();
  if (tasks.length) $("message").value = "";
  $("model").textContent = modelName();
  report("");
  readyToSend();
}

async function say(content) {
  const asked = [...messages, { role: "user", content }];
  const request = {
    model: modelName(),
    messages: asked,
    choices: $("choices").value,
    temperature: $("temperature").valueAsNumber,
    seed: $("seed").value ? $("seed").valueAsNumber : null,
  };
  const [said, awaited] = [bubble("user", content), bubble("assistant", "…")];
  const { signal } = (pending = new AbortController());
  $("log").append(said, awaited);
  $("message").value = "";
  $("send").disabled = true;
  report("");
  showLast();
  try {
    const { choices } = await api("chat/completions", { method: "POST", body: JSON.stringify(request), signal });
    const [{ message, finish_reason }] = choices;
    messages = [...asked, message];
    awaited.replaceWith(bubble("assistant", message.content, ENDINGS[finish_reason]));
    showLast();
  } catch (error) {
    if (signal.aborted) return;
    said.remove();
    awaited.remove();
    $("message").value = `${content}\n${$("message").value}`.trim();
    report(error.message);
  }
  readyToSend();
  $("message").focus();
}

async function start() {
  try {
    const [models, listed] = await Promise.all([api("models"), api("tasks")]);
    tasks = listed.data;
    $("student").replaceChildren(...models.data.map(({ id }) => new Option(id, id)));
    $("task").replaceChildren(...tasks.map(({ name }) => new Option(name, name)));
  } catch (error) {
    return report(error.message);
  }
  if (tasks.length) showTask();
  for (const id of [tasks.length ? "writers" : "pupils", "sampling", "say"]) $(id).hidden = false;
  $("unlock").hidden = true;
  restart();
}

$("task").addEventListener("change", showTask);
$("writers").addEventListener("change", restart);
$("student").addEventListener("change", restart);
$("restart").addEventListener("click", restart);
$("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  start();
});
$("say").addEventListener("submit", (event) => {
  event.preventDefault();
  say($("message").value);
});
$("message").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("send").click();
});
start();
