// Holds a download until the page shows the plan that was last asked for.

const DOWNLOAD = "[data-testid=stDownloadButton] button";
const FILE = "[data-testid=stFileChip]";
const BUSY = "[data-testid=stFileChipIconSpinner], [data-test-script-state]:not([data-test-script-state=notRunning])";

async function until(isTrue) {
  do await new Promise((done) => setTimeout(done, 30));
  while (!isTrue());
}

// The server answers in order, so once it has echoed a ping, it has drawn every earlier change.
async function roundTrip() {
  await until(() => !document.querySelector(BUSY));
  const ping = Date.now();
  window.shell.setStateValue("ping", ping);
  await until(() => window.shell.data.echo === ping && !document.querySelector(BUSY));
}

// A file that was just chosen appears, and starts to upload, only after a round trip of its own.
async function caughtUp() {
  const files = [...all(FILE)];
  await roundTrip();
  if ([...all(FILE)].some((file) => !files.includes(file))) await roundTrip();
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
