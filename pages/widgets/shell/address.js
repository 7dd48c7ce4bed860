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

// After a restart, Streamlit connects again but ignores the slider. The address has all that was saved.
function reloadOnReconnection() {
  const app = document.querySelector("[data-testid=stApp]");
  const look = () => app.dataset.testConnectionState === "CONNECTED" && location.reload();
  new MutationObserver(look).observe(app, { attributeFilter: ["data-test-connection-state"] });
}
