// Runs in a hidden frame of the studio's page. viser sends a text field's value at each key, and drops a message that
// another follows within 50 ms. An edit needs the whole text, once: the browser's "change" event, which comes with
// Enter or on leaving the field, is sent past that throttle.
const page = parent.document;

page.addEventListener("change", ({ target }) => {
  const label = target.closest(".mantine-Flex-root")?.querySelector("label");
  if (label && target.matches(".mantine-TextInput-input")) {
    const value = JSON.stringify([label.htmlFor, target.value, Date.now()]);
    parent.__viserMutable.sendMessage({ type: "GuiUpdateMessage", uuid: frameElement.name, updates: { value } });
  }
});

// A message under the last field in view would appear below the panel's edge.
new MutationObserver((changes) => {
  for (const node of changes.flatMap((change) => [...change.addedNodes])) {
    const alert = node.matches?.(".note[role=alert]") ? node : node.querySelector?.(":scope > .note[role=alert]");
    alert?.scrollIntoView({ block: "nearest" });
  }
}).observe(page.body, { childList: true, subtree: true });
