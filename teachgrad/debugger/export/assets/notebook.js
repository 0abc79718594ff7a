// Runs in the notebook's page, when a replay's frame has loaded. The frame is sandboxed, so it can
// neither see the notebook's theme nor pass a key on by itself.

/** @param {HTMLIFrameElement} frame */
export function connectToNotebook(frame) {
  const { body } = document;

  function sendTheme() {
    const light = body.dataset.jpThemeLight ?? body.dataset.vscodeThemeKind?.includes("light");
    if (light === undefined) return; // the replay follows the system's theme
    const scheme = `${light}` === "true" ? "light" : "dark";
    frame.contentWindow?.postMessage({ type: "theme", scheme }, "*");
  }

  /** @param {MessageEvent} message */
  function onMessage({ source, data }) {
    if (!frame.isConnected) {
      window.removeEventListener("message", onMessage);
      themeWatcher.disconnect();
    }
    if (source !== frame.contentWindow) return;
    if (data.type === "ready") sendTheme();
    if (data.type === "key" && ["Enter", "Escape", "s"].includes(data.pressed.key)) {
      const cell = /** @type {HTMLElement} */ (frame.closest(".jp-Cell") ?? body);
      frame.blur();
      cell.focus({ preventScroll: true });
      const options = { ...data.pressed, bubbles: true, cancelable: true };
      cell.dispatchEvent(new KeyboardEvent("keydown", options));
    }
  }

  const themeWatcher = new MutationObserver(sendTheme);
  themeWatcher.observe(body, {
    attributeFilter: ["data-jp-theme-light", "data-vscode-theme-kind"],
  });
  window.addEventListener("message", onMessage); // in `onload`, the bare name is the frame's
  sendTheme();
}
