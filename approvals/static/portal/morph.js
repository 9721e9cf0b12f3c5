// Brings part of the page up to date in place, so that focus, selection and open details survive.

export function morph(current, fresh) {
  if (current.nodeType !== Node.ELEMENT_NODE) {
    if (current.nodeValue !== fresh.nodeValue) current.nodeValue = fresh.nodeValue;
    return;
  }
  if (current.isEqualNode(fresh) || current.matches("[data-steady]:has(:focus-visible)")) return;
  copyAttributes(current, fresh);
  const wantedIds = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...current.children]) {
    if (child.id && !wantedIds.has(child.id)) child.remove();
  }
  const byId = new Map([...current.children].map((child) => [child.id, child]));
  let cursor = current.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    const match = wanted.id ? byId.get(wanted.id) : cursor && !cursor.id && cursor;
    if (!match || match.nodeName !== wanted.nodeName) {
      current.insertBefore(wanted, cursor);
      continue;
    }
    // Moving a node would take focus from it, so drop what stands before it instead.
    while (cursor !== match) cursor = dropAndAdvance(cursor, byId);
    morph(match, wanted);
    cursor = match.nextSibling;
  }
  while (cursor) cursor = dropAndAdvance(cursor, byId);
}

function dropAndAdvance(node, byId) {
  const next = node.nextSibling;
  byId.delete(node.id);
  node.remove();
  return next;
}

function copyAttributes(current, fresh) {
  for (const name of new Set([...current.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue;
    const value = fresh.getAttribute(name);
    if (value === null) current.removeAttribute(name);
    else if (value !== current.getAttribute(name)) current.setAttribute(name, value);
  }
}
