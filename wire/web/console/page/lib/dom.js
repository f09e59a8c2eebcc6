// Strings become text nodes and attribute values here, and nowhere markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => void)>} Attributes */

/**
 * Makes an HTML element. A function is the listener of the event that follows "on" in its name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children)
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {...(Child | Child[])} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children)
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value)
    else if (value !== false && value != null) setAttribute(element, name, value === true ? '' : String(value))
  }
  for (const node of nodesOf(children)) element.append(node)
  return element
}

/** @param {HTMLElement | SVGElement} element @param {string} name @param {string} value */
function setAttribute(element, name, value) {
  // The page's policy forbids the attribute, but not the property.
  if (name === 'style') element.style.cssText = value
  else element.setAttribute(name, value)
}

/** @param {(Child | Child[])[]} children */
function nodesOf(children) {
  return children.flat().flatMap((child) => (child ? [typeof child === 'string' ? new Text(child) : child] : []))
}

/**
 * Replaces an element's children.
 * @param {Element} parent @param {...(Child | Child[])} children
 */
export function show(parent, ...children) {
  parent.replaceChildren()
  for (const node of nodesOf(children)) parent.append(node)
}

/**
 * Makes an element's children look like the given ones, but keeps the nodes that it has, so that focus, selection and
 * transitions outlive a refresh. They keep their listeners too: give a node a data-key that says what those act on.
 * @param {Element} parent @param {...(Child | Child[])} children
 */
export function patch(parent, ...children) {
  const old = byKey([...parent.childNodes])
  const wanted = byKey(nodesOf(children))
  for (const [key, node] of old) if (!wanted.has(key)) parent.removeChild(node)
  let next = parent.firstChild
  for (const [key, model] of wanted) {
    const node = old.get(key) ?? model
    if (node !== model) imitate(node, model)
    if (node === next) next = next.nextSibling
    else parent.insertBefore(node, next)
  }
}

/** @param {Node[]} nodes */
function byKey(nodes) {
  let unkeyed = 0
  return new Map(nodes.map((node) => {
    const key = node instanceof Element ? node.getAttribute('data-key') : null
    return [key === null ? `${node.nodeName} ${unkeyed++}` : `${node.nodeName}=${key}`, node]
  }))
}

/** @param {Node} node @param {Node} model */
function imitate(node, model) {
  if ((node instanceof HTMLElement || node instanceof SVGElement) && model instanceof Element) {
    // Whether details are open is the user's choice.
    for (const name of node.getAttributeNames()) if (!model.hasAttribute(name) && name !== 'open') node.removeAttribute(name)
    for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) setAttribute(node, name, value)
    patch(node, [...model.childNodes])
  } else if (node.nodeValue !== model.nodeValue) {
    node.nodeValue = model.nodeValue
  }
}
