const all = (selector) => document.querySelectorAll(selector);

export default function (shell) {
  const isStarted = Boolean(window.shell);
  window.shell = shell;
  if (isStarted) return;
  document.addEventListener("click", holdDownload, true);
  document.addEventListener("click", closeSidebarOnPhones);
  mendHistory();
  reloadOnReconnection();
  keepMarkupMended();
}
