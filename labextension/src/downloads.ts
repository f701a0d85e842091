/** A link to a file that JupyterLab cannot show downloads it, instead of failing to open it. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import { element } from './dom';

const NOT_TEXT =
  /\.(docx?|xls[xmb]?|pptx?|od[tsp]|parquet|feather|arrow|pkl|pickle|joblib|np[yz]|h5|zip|gz|db|sqlite3?|duckdb)$/i;

export function downloadLinkedFiles({ serviceManager }: JupyterFrontEnd): void {
  const files = `${serviceManager.serverSettings.baseUrl}files/`;
  const onClick = (event: MouseEvent) => {
    const link =
      event.target instanceof Element &&
      event.target.closest<HTMLAnchorElement>(':is(.ja, .ja-stored) a[href]');
    // JupyterLab has made each relative link the address of that file on the server.
    if (link && link.href.startsWith(files) && NOT_TEXT.test(link.pathname)) {
      event.preventDefault();
      event.stopPropagation();
      element('a', { href: link.href, download: '' }).click();
    }
  };
  document.addEventListener('click', onClick, { capture: true });
}
