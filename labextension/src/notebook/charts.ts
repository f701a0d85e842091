/** A cell's charts, for the model and for exports, with a picture of those that come with none. */
import type { Cell, CodeCell, ICellModel } from '@jupyterlab/cells';
import { bundles, isCode } from './cells';

type Bundle = Readonly<Record<string, unknown>>;

// `core/charts` makes the same test in the kernel.
const CHART_TYPE = /^(image\/|application\/vnd\.(plotly|vega|bokehjs_exec|holoviews_exec))/;
const SMALLEST_PART = 60; // pixels; a toolbar's icons are smaller
const LARGEST_CHART = 4_000_000; // characters; several must fit in one message

function html(data: Bundle): string {
  return [(data['text/html'] ?? '') as string | string[]].flat().join('');
}

function isChart(data: Bundle): boolean {
  return Object.keys(data).some(kind => CHART_TYPE.test(kind)) || html(data).includes('vegaEmbed');
}

export function countCharts(cell: ICellModel): number {
  return isCode(cell) ? bundles(cell.outputs).filter(isChart).length : 0;
}

async function asImage(part: Element): Promise<CanvasImageSource> {
  if (!(part instanceof SVGElement)) {
    return part as HTMLCanvasElement | HTMLImageElement;
  }
  const image = new Image();
  const source = new XMLSerializer().serializeToString(part);
  image.src = `data:image/svg+xml,${encodeURIComponent(source)}`;
  await image.decode();
  return image;
}

/** What an output shows just now, as base64. Plotly draws in several layers. */
async function photograph(output?: HTMLElement): Promise<string | undefined> {
  const parts = [...(output?.querySelectorAll('canvas, img, svg:not(svg svg)') ?? [])]
    .map(part => ({ part, box: part.getBoundingClientRect() }))
    .filter(({ box }) => Math.min(box.width, box.height) >= SMALLEST_PART);
  if (!parts.length) {
    return undefined;
  }
  const left = Math.min(...parts.map(({ box }) => box.left));
  const top = Math.min(...parts.map(({ box }) => box.top));
  const canvas = document.createElement('canvas');
  canvas.width = Math.max(...parts.map(({ box }) => box.right)) - left;
  canvas.height = Math.max(...parts.map(({ box }) => box.bottom)) - top;
  const pen = canvas.getContext('2d')!;
  pen.fillStyle = 'white';
  pen.fillRect(0, 0, canvas.width, canvas.height);
  try {
    for (const { part, box } of parts) {
      pen.drawImage(await asImage(part), box.left - left, box.top - top, box.width, box.height);
    }
    return canvas.toDataURL('image/png').split(',')[1];
  } catch {
    return undefined; // A picture from another site cannot be read.
  }
}

/** Its charts as outputs, and the footers that say which turn drew each. */
export async function chartsIn(cell: Cell): Promise<{ data: Bundle }[]> {
  const outputs = [];
  for (const [index, data] of (isCode(cell.model) ? bundles(cell.model.outputs) : []).entries()) {
    if (isChart(data)) {
      const node = (cell as CodeCell).outputArea?.widgets[index]?.node;
      const png = data['image/png'] ?? (data['image/jpeg'] ? undefined : await photograph(node));
      const fits = JSON.stringify(data).length < LARGEST_CHART;
      outputs.push({ data: { ...(fits || !png ? data : {}), 'image/png': png } });
    } else if (html(data).includes('name="undo"')) {
      outputs.push({ data: { 'text/html': html(data) } });
    }
  }
  return outputs;
}
