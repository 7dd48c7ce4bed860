// Holds a download until the page shows the plan that was last asked for, and mends Streamlit's
// markup for keyboards and screen readers.

const DOWNLOAD = "[data-testid=stDownloadButton] button";
const BUSY = "[data-testid=stFileChipIconSpinner], [data-test-script-state]:not([data-test-script-state=notRunning])";
const all = (selector) => document.querySelectorAll(selector);

async function until(isTrue) {
  do await new Promise((done) => setTimeout(done, 30));
  while (!isTrue());
}

// The server answers in order, so once it has echoed a ping, it has drawn every earlier change.
async function caughtUp() {
  await until(() => !document.querySelector(BUSY));
  const ping = Date.now();
  window.shell.setStateValue("ping", ping);
  await until(() => window.shell.data.echo === ping && !document.querySelector(BUSY));
}

async function holdDownload(event) {
  const button = event.target.closest?.(DOWNLOAD);
  if (!button || button.isReleased) return;
  event.stopPropagation();
  if (document.body.classList.contains("holding")) return;
  const label = button.innerText;
  document.body.classList.add("holding");
  await caughtUp();
  document.body.classList.remove("holding");
  // If the plan was refused meanwhile, the page says why in the button's place.
  const released = [...all(DOWNLOAD)].find((other) => other.innerText === label);
  if (!released) return;
  released.isReleased = true;
  released.click();
  released.isReleased = false;
}

function mendMarkup() {
  for (const node of all("[aria-label*='\\\\']")) {
    if (node.ariaLabel === node.mended) continue;
    node.mended = node.ariaLabel = node.ariaLabel.replace(/\\([!-/:-@[-`{-~])/g, "$1");
  }
  for (const node of all("[data-testid=stSidebarNavItems], [data-testid=stSidebarNavItems] li")) node.role = "none";
  for (const header of all("[data-testid=stNavSectionHeader]")) {
    const group = header.parentElement;
    if (!group.role) Object.assign(group, { role: "group", ariaLabel: header.querySelector("p")?.textContent });
  }
  for (const brush of all("g[role=graphics-symbol]:not([aria-label])")) brush.ariaHidden = true;
  for (const cell of all("[data-testid=stTable] td")) {
    cell.dataset.column = cell.closest("table").rows[0].cells[cell.cellIndex].textContent;
  }
  for (const body of all("[data-testid=stPopoverBody]")) {
    const first = body.querySelector("button:enabled, input:enabled, a[href]");
    if (first && !body.wasFocused) first.focus();
    body.wasFocused ||= Boolean(first);
  }
}

function closeSidebarOnPhones(event) {
  if (innerWidth < 768 && event.target.closest?.("[data-testid=stSidebarNavLink]")) {
    document.querySelector("[data-testid=stSidebarCollapseButton] button")?.click();
  }
}

// Streamlit adds a plan's address as a step of its own, so Back would lead to the same plan again.
function mendHistory() {
  const planOf = (url) => new URL(url, location).searchParams.get("plan");
  const push = history.pushState.bind(history);
  let shown = planOf(location);
  history.pushState = (state, title, url) => {
    const isSameStep = !planOf(location) && new URL(url, location).pathname === location.pathname;
    (isSameStep ? history.replaceState.bind(history) : push)(state, title, url);
    shown = planOf(url) ?? shown;
  };
  addEventListener("popstate", () => (planOf(location) ?? shown) === shown || location.reload());
}

export default function (shell) {
  const isStarted = Boolean(window.shell);
  window.shell = shell;
  if (isStarted) return;
  document.addEventListener("click", holdDownload, true);
  mendHistory();
  document.addEventListener("click", closeSidebarOnPhones);
  let isDue = false;
  const mendSoon = () => {
    if (!isDue) requestAnimationFrame(() => ((isDue = false), mendMarkup()));
    isDue = true;
  };
  const watched = { subtree: true, childList: true, attributeFilter: ["aria-label"] };
  new MutationObserver(mendSoon).observe(document.body, watched);
  mendSoon();
}
