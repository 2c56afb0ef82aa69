const $ = (selector) => document.querySelector(selector);
let items = [], dragged, lastLoad = 0;

async function api(method, path, body) {
  const response = await fetch("/api/" + path, { method, body: JSON.stringify(body) }).catch(() => null);
  if (response?.ok) return response.json();
  $("#problem").hidden = false;
  $("#problem").textContent = response?.status === 401 ? "Wrong password" : "Something went wrong";
}

async function load() {
  const turn = ++lastLoad;
  const fresh = await api("GET", "items");
  if (!fresh || turn !== lastLoad) return;
  $("#loading").hidden = true;
  if (JSON.stringify(fresh) !== JSON.stringify(items) || !items.length) draw((items = fresh));
}

const save = (next) => api("PUT", "items", next).then(load);
const change = (id, fields) => save(items.map((item) => (item.id === id ? { ...item, ...fields } : item)));

function row(item) {
  const li = document.createElement("li");
  li.innerHTML = `<input type="checkbox" aria-label="Bought"> <span></span> <button>Delete</button>`;
  const [box, title, remove] = li.children;
  li.className = item.bought ? "bought" : "";
  li.draggable = true;
  title.textContent = item.title;
  box.checked = item.bought;
  box.onchange = () => change(item.id, { bought: box.checked });
  title.ondblclick = () => change(item.id, { title: prompt("New name", item.title) ?? item.title });
  remove.onclick = () => confirm(`Delete ${item.title}?`) && save(items.filter((other) => other.id !== item.id));
  li.ondragstart = () => (dragged = item);
  li.ondragover = (event) => event.preventDefault();
  li.ondrop = () => save(items.filter((other) => other !== dragged).flatMap((other) => (other === item ? [dragged, item] : other)));
  return li;
}

function draw() {
  const open = items.filter((item) => !item.bought);
  $("ul").replaceChildren(...($("select").value === "open" ? open : items).map(row));
  $("[data-testid=left]").textContent = `${open.length} left`;
}

function route() {
  const about = location.pathname === "/about";
  const household = /household=(\w+)/.exec(document.cookie)?.[1];
  document.title = about ? "About Pantry" : "Pantry";
  $("#about").hidden = !about;
  $("#sign-in").hidden = about || !!household;
  $("#list").hidden = about || !household;
  if ($("#list").hidden) return;
  $("#list h1").textContent = `Pantry of ${household}`;
  window.changes ??= Object.assign(new EventSource("/api/changes"), { onmessage: load });
  load();
}

$("#sign-in").onsubmit = async (event) => {
  event.preventDefault();
  if (await api("POST", "session", Object.fromEntries(new FormData(event.target)))) route();
};
$("#add input").oninput = (event) => ($("#add button").disabled = !event.target.value.trim());
$("#add").onsubmit = (event) => {
  event.preventDefault();
  api("POST", "items", { title: $("#add input").value }).then(load);
  event.target.reset();
};
$("select").onchange = draw;
$("[type=file]").onchange = async (event) => {
  for (const title of (await event.target.files[0].text()).trim().split("\n")) await api("POST", "items", { title });
};
$("#notes").textContent = localStorage.notes ?? "";
$("#notes").oninput = (event) => (localStorage.notes = event.target.textContent);
$("#today").textContent = new Date().toLocaleDateString("en-US", { dateStyle: "long" });
$("#copy").onclick = () => navigator.clipboard.writeText(location.href);
for (const link of document.querySelectorAll("[data-route]")) {
  link.onclick = (event) => {
    event.preventDefault();
    history.pushState(null, "", link.href);
    route();
  };
}
addEventListener("popstate", route);
addEventListener("keydown", (event) => {
  if (event.ctrlKey && event.key === "k") {
    event.preventDefault();
    $("#add input").focus();
  }
});
customElements.define("portion-counter", class extends HTMLElement {
  connectedCallback() {
    this.attachShadow({ mode: "open" }).innerHTML = `<button>More portions</button> <output>2</output>`;
    const [button, output] = this.shadowRoot.children;
    button.onclick = () => output.textContent++;
  }
});
route();
