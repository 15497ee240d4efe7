// Makes elements, and brings a page up to date without disturbing its reader.
// Strings only ever become text nodes and attributes, so nothing from the daemon is read as markup.

const SVG_TAGS = new Set(['svg', 'path', 'rect']);
const HANDLERS = [
  'onclick',
  'onchange',
  'oninput',
  'onsubmit',
  'onkeydown',
  'onblur',
  'onpointermove',
  'onpointerleave',
];

// `selector` is a tag and its classes, as in 'td.number'. False and null children are left out.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS('http://www.w3.org/2000/svg', tag)
    : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (HANDLERS.includes(name)) element[name] = value;
    else setAttribute(element, name, value === true ? '' : value);
  }
  for (const child of present(children)) element.append(child);
  return element;
}

function present(children) {
  return [children].flat(Infinity).filter(child => child !== false && child != null);
}

// The page's policy forbids the style attribute, but not the style object.
function setAttribute(element, name, value) {
  if (name === 'style') element.style.cssText = value;
  else element.setAttribute(name, value);
}

// Changes only what differs, so that focus, selection and scrolling stay as they are.
export function show(parent, children) {
  const wanted = present(children).map(child => (child instanceof Node ? child : new Text(child)));
  const shown = [...parent.childNodes];
  for (const node of shown.slice(wanted.length)) node.remove();
  wanted.forEach((node, i) => {
    if (!shown[i]) parent.append(node);
    else if (shown[i].nodeName !== node.nodeName) shown[i].replaceWith(node);
    else if (!(node instanceof Text)) update(shown[i], node);
    else if (shown[i].data !== node.data) shown[i].data = node.data;
  });
}

function update(element, model) {
  for (const name of element.getAttributeNames()) {
    if (!model.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const {name, value} of model.attributes) {
    if (element.getAttribute(name) !== value) setAttribute(element, name, value);
  }
  for (const name of HANDLERS) element[name] = model[name];
  const {value} = model;
  show(element, [...model.childNodes]);
  const isTyping = element.matches('input:focus');
  if (element.matches('input, select') && !isTyping) element.value = value;
}
