/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Makes an element. Strings become text nodes, never markup.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string} className
 * @param {...Child} children
 */
export function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  fill(node, ...children);
  return node;
}

/**
 * Replaces a node's children with those that are present. If the focus was on
 * one of them, it moves to its successor, so live updates spare keyboard users.
 * @param {Element} node
 * @param {...Child} children
 */
export function fill(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement?.textContent;
  node.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  if (!focused) return;
  const successor = [...node.querySelectorAll("a, button")].find((control) => control.textContent === focused);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

/**
 * @param {string} label
 * @param {(() => void) | false} action false disables the button
 */
export function button(label, action) {
  const node = el("button", "", label);
  if (action) node.addEventListener("click", action);
  else node.disabled = true;
  return node;
}

/**
 * Returns an element of index.html.
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 */
export function part(id, type) {
  const node = document.getElementById(id);
  if (!(node instanceof type)) throw new Error(`the page has no #${id}`);
  return node;
}
