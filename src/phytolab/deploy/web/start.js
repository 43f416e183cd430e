// Checks the page's own files, and only then runs them. Until it succeeds, index.html speaks for the page.

import { fetchFiles, listFiles } from "./files.js";

try {
  const files = await listFiles();
  await fetchFiles(files.filter(({ first }) => first));
  await (await import("./page.js")).openPage(files);
} catch (error) {
  const message = document.querySelector("#stuck p");
  message.textContent = message.dataset[error.code]?.replace("{file}", error.file) ?? message.textContent;
  document.getElementById("starting").className = "failed";
  console.error(error);
}
