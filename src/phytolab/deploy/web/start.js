// Checks the page's own files, and only then runs them. Until it succeeds, index.html speaks for the page.

import { fetchFiles, listFiles } from "./files.js";

const screen = document.getElementById("starting");

// As long as bytes arrive, a slow link is no trouble.
function showProgress(value, max) {
  screen.className = "arriving";
  Object.assign(screen.querySelector("progress"), { max, value });
}

// When a newer export takes over, this one's files go. Once it needs no more of them, keeping.js asks first.
if (navigator.serviceWorker?.controller) navigator.serviceWorker.oncontrollerchange = () => location.reload();

try {
  const files = await listFiles();
  await fetchFiles(
    files.filter(({ first }) => first),
    showProgress,
  );
  await (await import("./page.js")).openPage(files);
} catch (error) {
  const message = screen.querySelector("#stuck p");
  message.textContent = message.dataset[error.code]?.replace("{file}", error.file) ?? message.textContent;
  screen.className = "failed";
  console.error(error);
}
