// Mends Streamlit's markup for keyboards, screen readers and narrow screens.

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

function keepMarkupMended() {
  let isDue = false;
  const mendSoon = () => {
    if (!isDue) requestAnimationFrame(() => ((isDue = false), mendMarkup()));
    isDue = true;
  };
  const watched = { subtree: true, childList: true, attributeFilter: ["aria-label"] };
  new MutationObserver(mendSoon).observe(document.body, watched);
  mendSoon();
}
