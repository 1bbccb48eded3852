// Saving a search, and the command that does the same.

import { $, fill, h } from "./dom.js";
import { Job } from "./jobs.js";
import { search } from "./state.js";

const commanding = new Job("commands", "Writing the command", $("command-status"));
const exporting = new Job("export", "Saving", $("export-status"));

export const fileAddress = path => `files/${path.split("/").map(encodeURIComponent).join("/")}`;

function asked() {
  const kind = $("kind").value;
  const sample = kind !== "counts" && $("sample").value ? Number($("sample").value) : null;
  return { ...search(), kind, sample, context: kind === "csv" && $("with-context").checked };
}

function showCommand() {
  $("of-matches").hidden = $("kind").value === "counts";
  $("with-context").parentElement.hidden = $("kind").value !== "csv";
  $("copy").textContent = "Copy";
  commanding.run(asked(), { result: command => fill($("command"), command), failure: () => fill($("command")) });
}

$("open-export").onclick = () => {
  exporting.clear();
  [$("exported"), $("command")].forEach(element => fill(element));
  showCommand();
  $("export").showModal();
};
for (const id of ["kind", "sample", "with-context"]) $(id).oninput = showCommand;
$("export").onclose = () => exporting.clear();
$("copy").onclick = async () => {
  await navigator.clipboard.writeText($("command").textContent);
  $("copy").textContent = "Copied";
};
$("save").onclick = () => exporting.run(asked(), {
  start: () => fill($("exported")),
  result: ({ file, note }) => fill($("exported"), note, " Saved in the working folder as ", h("a", { href: fileAddress(file), download: "" }, file), "."),
});
