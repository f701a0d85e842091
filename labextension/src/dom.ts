import type { LabIcon } from '@jupyterlab/ui-components';

type Child = Node | string | false | null | undefined;

/** Make an element. Strings become text, never markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, value);
  }
  node.append(...children.filter((child): child is Node | string => Boolean(child)));
  return node;
}

/** Setting the same text again would have the page laid out again. */
export function setText(node: Node, text: string): void {
  if (node.textContent !== text) {
    node.textContent = text;
  }
}

/** A double click counts as one click, unless the button `repeats`, as a switch does. */
export function button(
  label: Child,
  attributes: Record<string, string>,
  onClick: () => void,
  repeats = 'role' in attributes
): HTMLButtonElement {
  const node = element('button', { type: 'button', ...attributes }, label);
  node.addEventListener('click', ({ detail }) => (detail < 2 || repeats) && onClick());
  return node;
}

export function iconButton(icon: LabIcon, label: string, name: string, onClick: () => void) {
  const picture = icon.element({ tag: 'span', width: '16px', height: '16px' });
  return button(picture, { class: `ja-icon ${name}`, title: label, 'aria-label': label }, onClick);
}
