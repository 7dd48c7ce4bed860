// Holds a download until the page shows the plan that was last asked for, and mends Streamlit's
// markup for keyboards and screen readers.

const QUIET_MS = 350;
const DOWNLOAD = "[data-testid=stDownloadButton] button";
const all = (selector) => document.querySelectorAll(selector);
const pause = () => new Promise((done) => setTimeout(done, 40));

function holdDownloads() {
  let lastBusy = 0;
  let released = null;
  const app = document.querySelector("[data-testid=stApp]");
  const touch = () => (lastBusy = performance.now());
  // A job's progress also runs the script, so only a run that follows an edit is waited for.
  let isEdited = false;
  const edit = () => ((isEdited = true), touch());
  const isSettled = () => {
    if (document.querySelector("[data-pending]")) touch();
    if (isEdited && app.dataset.testScriptState !== "notRunning") touch();
    const settled = performance.now() - lastBusy > QUIET_MS;
    isEdited &&= !settled;
    return settled;
  };
  for (const kind of ["input", "change", "keydown"]) document.addEventListener(kind, edit, true);

  async function hold(event) {
    const button = event.target.closest?.(DOWNLOAD);
    if (!button) return edit();
    if (button === released || isSettled()) return;
    event.stopPropagation();
    if (document.body.classList.contains("holding")) return;
    const label = button.innerText;
    document.body.classList.add("holding");
    while (!isSettled()) await pause();
    document.body.classList.remove("holding");
    // If the plan was refused meanwhile, the page says why in the button's place.
    released = [...all(DOWNLOAD)].find((other) => other.innerText === label);
    released?.click();
    released = null;
  }
  document.addEventListener("click", hold, true);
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

export default function () {
  if (window.hasShell) return;
  window.hasShell = true;
  holdDownloads();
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
