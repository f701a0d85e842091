import { button, element } from '../dom';
import type { Image } from '../notebook/protocol';

const TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];
// Together they travel in one websocket message, which the server limits to 10 MiB.
const MAX_BYTES = 5_000_000;

type Attached = Map<Image, { size: number; chip: HTMLElement }>;

/** The images that will go with the next prompt. */
export class Attachments {
  readonly node = element('div', { class: 'ja-attachments' });
  readonly picker = element('input', {
    type: 'file',
    accept: TYPES.join(),
    multiple: '',
    hidden: ''
  });
  private images: Attached = new Map();
  private readonly kept = new WeakMap<object, Attached>();

  constructor(private readonly refuse: (why: string) => void) {
    this.picker.addEventListener('change', () => {
      this.add(this.picker.files);
      this.picker.value = '';
    });
  }

  /** Returns whether there were any files. */
  add(files: FileList | null | undefined): boolean {
    for (const file of files ?? []) {
      const used = [...this.images.values()].reduce((sum, { size }) => sum + size, 0);
      if (!TYPES.includes(file.type)) {
        this.refuse(
          `${file.name} is not a PNG, JPEG, GIF or WebP image. To attach a data file, type @ and its name.`
        );
      } else if (used + file.size > MAX_BYTES) {
        this.refuse(
          `${file.name} would take this prompt's images past 5 MB. Attach a smaller one.`
        );
      } else {
        this.read(file);
      }
    }
    return Boolean(files?.length);
  }

  /** Each conversation keeps its own, as it does its draft. */
  showThoseOf(owner: object): void {
    this.images = this.kept.get(owner) ?? (new Map() as Attached);
    this.kept.set(owner, this.images);
    this.node.replaceChildren(...[...this.images.values()].map(({ chip }) => chip));
  }

  take(): Image[] {
    const images = [...this.images.keys()].filter(image => image.data);
    this.images.clear();
    this.node.replaceChildren();
    return images;
  }

  private read(file: File): void {
    const image = { media_type: file.type, data: '' };
    const [label, picture] = [`Remove ${file.name}`, element('img', { alt: '' })];
    const chip = button(picture, { title: label, 'aria-label': label }, () => {
      this.images.delete(image);
      chip.remove();
    });
    this.images.set(image, { size: file.size, chip });
    const reader = new FileReader();
    reader.onload = () => {
      picture.src = reader.result as string;
      image.data = picture.src.slice(picture.src.indexOf(',') + 1);
      if (this.images.has(image)) {
        this.node.append(chip);
      }
    };
    reader.readAsDataURL(file);
  }
}
