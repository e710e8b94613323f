// Brings part of the page up to date in place, so that it keeps its scroll
// position, the keyboard's focus and any text that is selected.

/** Siblings of one kind are matched in order, unless they have a data-key. */
const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

/** Makes the children of parent look like the wanted nodes, which it uses up. */
export function patch(parent, wanted) {
  const focused = document.activeElement;
  const spare = Map.groupBy(parent.childNodes, identity);
  const children = wanted.map((node) => {
    const old = spare.get(identity(node))?.shift();
    return old ? update(old, node) : node;
  });
  for (const old of [...spare.values()].flat()) old.remove();
  children.forEach((child, i) => parent.childNodes[i] === child || parent.insertBefore(child, parent.childNodes[i] ?? null));
  // A node that moves loses the focus.
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function update(old, node) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
  } else if (old.adopt) {
    old.adopt(node);
  } else {
    const value = node.matches("input, select") ? node.value : undefined;
    copyAttributes(old, node);
    for (const name of Object.keys(old.listeners ?? {})) old[name] = null;
    Object.assign(old, node.listeners, { listeners: node.listeners });
    patch(old, [...node.childNodes]);
    if (value !== undefined && old.value !== value) old.value = value;
  }
  return old;
}

function copyAttributes(old, node) {
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    // An input's default value is left alone, since changing it would disturb what is being typed.
    if (value === old.getAttribute(name) || (name === "value" && old.matches("input"))) continue;
    // The content security policy admits styles only through the object model.
    if (name === "style") old.style.cssText = node.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}
