// Forgetting, after the user has seen what would go.

import { post } from "./api.js";
import { counted } from "./format.js";
import { useApp } from "./hooks.js";
import { html } from "./widgets.js";

const KINDS = { notes: "indexed note", conversations: "conversation", runs: "run record", jobs: "job" };

/** Gives a function that asks, erases, and resolves to whether it did. */
export function useForget() {
  const { act, confirm } = useApp();
  return async ({ title, verb, path, fields = {}, remark }) => {
    let isDone = false;
    await act(async () => {
      const doomed = await post(path, { ...fields, dry_run: true });
      const counts = Object.keys(KINDS).filter((kind) => doomed[kind]).map((kind) => counted(doomed[kind], KINDS[kind]));
      const body = html`
        <p>This erases ${new Intl.ListFormat("en").format(counts) || "all that is kept of it"}, and cannot be undone. ${remark}</p>
        ${doomed.kept.length > 0 && html`
          <p>Some of the text also stands in these files of yours, and stays there:</p>
          <pre tabindex="0">${doomed.kept.join("\n")}</pre>`}`;
      if (!(await confirm({ title, verb, body }))) return;
      await post(path, { ...fields, dry_run: false });
      isDone = true;
    });
    return isDone;
  };
}
