// Builds bundle/ from the sources. With --verify, only checks that bundle/ is what they give.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const root = path.dirname(path.dirname(fileURLToPath(import.meta.url)));
const bundle = path.join(root, 'bundle');
const { resolve } = createRequire(import.meta.url);

function run(script, ...args) {
  execFileSync(process.execPath, [resolve(script), ...args], { cwd: root, stdio: 'inherit' });
}

function build() {
  fs.rmSync(path.join(root, 'lib'), { recursive: true, force: true });
  run('typescript/bin/tsc');
  const core = path.join(root, 'node_modules/@jupyterlab/core-meta/core.package.json');
  run('@jupyter/builder/lib/build-labextension.js', '--core-package-file', core, root);
}

function contents(folder) {
  const names = fs.readdirSync(folder, { recursive: true });
  const files = names.filter(name => fs.statSync(path.join(folder, name)).isFile());
  return new Map(files.map(name => [name, fs.readFileSync(path.join(folder, name), 'utf8')]));
}

function verify() {
  // The builder writes nowhere but bundle/, so the committed files wait elsewhere meanwhile.
  const aside = fs.mkdtempSync(path.join(os.tmpdir(), 'bundle-'));
  fs.cpSync(bundle, aside, { recursive: true });
  try {
    build();
    const [committed, built] = [contents(aside), contents(bundle)];
    const names = new Set([...committed.keys(), ...built.keys()]);
    const stale = [...names].filter(name => committed.get(name) !== built.get(name));
    if (stale.length) {
      console.error(`bundle/ is stale (${stale.join(', ')}). Run "npm run build" and commit it.`);
      process.exitCode = 1;
    }
  } finally {
    fs.rmSync(bundle, { recursive: true, force: true });
    fs.cpSync(aside, bundle, { recursive: true });
    fs.rmSync(aside, { recursive: true });
  }
}

(process.argv.includes('--verify') ? verify : build)();
