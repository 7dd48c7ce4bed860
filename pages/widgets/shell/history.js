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
