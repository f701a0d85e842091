import { LabIcon } from '@jupyterlab/ui-components';

function icon(name: string, path: string): LabIcon {
  return new LabIcon({
    name: `jupyter-kernel-agent:${name}`,
    svgstr:
      '<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">' +
      `<path class="jp-icon3" fill="#616161" fill-rule="evenodd" d="${path}"/></svg>`
  });
}

export const agentIcon = icon(
  'agent',
  'M5 3h14a3 3 0 0 1 3 3v10a3 3 0 0 1-3 3H9l-5 4v-4.2A3 3 0 0 1 2 16V6a3 3 0 0 1 3-3z' +
    'M6.5 8.4 9.1 11l-2.6 2.6L7.9 15l4-4-4-4zM13 13v2h5v-2z'
);
export const sendIcon = icon('send', 'M12 4l7 7-1.5 1.5L13 8v12h-2V8l-4.5 4.5L5 11z');
export const attachIcon = icon(
  'attach',
  'M3 4h18v16H3zM5 6v12h14V6zM6.5 16.5l3-4 2 2.5 3-4.5 3 6z'
);
