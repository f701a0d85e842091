"use strict";(self.rspackChunkjupyter_kernel_agent=self.rspackChunkjupyter_kernel_agent||[]).push([["style_index_js"],{"./node_modules/css-loader/dist/cjs.js!../jupyter_agent/ui/turn.css"(e,o,r){var a=r("./node_modules/css-loader/dist/runtime/noSourceMaps.js"),t=r.n(a),n=r("./node_modules/css-loader/dist/runtime/api.js"),i=(r.n(n))()(t());i.push([e.id,`/* Sent with each turn, so keep it small. The fallbacks serve front ends with no Jupyter theme. */
.ja { overflow-wrap: anywhere; }
.ja > :last-child, .ja.ja-text > :last-child { margin-bottom: 0; }
.ja.ja-text { padding: 4px 0; }
.ja.ja-text table { display: block; margin-left: 0; overflow-x: auto; overflow-wrap: normal; }
.ja.ja-text :is(td, th) { max-width: none; }
.ja-quiet, .ja-result, .ja-step > summary, .ja-footer {
  color: var(--jp-ui-font-color2, #777);
  font-size: var(--jp-ui-font-size1, 13px);
}
.ja-step > summary { color: var(--jp-ui-font-color1, inherit); cursor: pointer; padding-top: 4px; }
.ja-name { display: inline-block; }
.ja-footer { display: flex; flex-wrap: wrap; align-items: baseline; column-gap: 10px; }
.ja-footer > details > summary { cursor: pointer; }
.ja-footer > details[open] { flex-basis: 100%; }
.ja-result, .ja-group, .ja-footer > details > :not(summary) { margin-left: 1.1em; }
.ja-bad { --ja-hue: var(--jp-error-color1, #d32f2f); }
.ja-warning { color: inherit; border-left: 3px solid var(--jp-warn-color1, #f57c00); padding-left: 8px; }
.ja-warning > code { display: inline-block; } /* so that --fresh never breaks at a hyphen */
.ja-result .ja-warning { display: block; margin: 2px 0; color: var(--jp-ui-font-color1, inherit); }
.ja.ja.ja pre {
  background: #8882;
  margin: 4px 0;
  padding: 6px 8px;
  white-space: pre-wrap;
  word-break: normal;
}
/* On a card code still wraps, so that none of it is out of sight. */
.ja.ja.ja-text pre, .ja.ja .ja-step > pre.ja-code { overflow-x: auto; white-space: pre; }
.ja.ja pre code { background: none; padding: 0; white-space: inherit; }
.ja-k { --ja-hue: var(--jp-mirror-editor-keyword-color, #2a8a2a); font-weight: bold; }
.ja-b { --ja-hue: var(--jp-mirror-editor-builtin-color, #2a8a2a); }
.ja-s { --ja-hue: var(--jp-mirror-editor-string-color, #c44); }
.ja-n { --ja-hue: var(--jp-mirror-editor-number-color, #2a8a2a); }
.ja-c { --ja-hue: var(--jp-mirror-editor-comment-color, #588); font-style: italic; }
/* The theme's own colours are too faint on our grey. */
.ja-bad, .ja-k, .ja-b, .ja-s, .ja-n, .ja-c { color: color-mix(in srgb, var(--ja-hue) 65%, var(--jp-ui-font-color0, currentcolor)); }
.ja-add { background: #2a23; }
.ja-del { background: #e333; }
.ja a.ja-found { color: inherit; text-decoration: underline dotted; }
.ja-unfound { text-decoration: underline wavy var(--jp-warn-color1, #f57c00); }
`,""]),r.d(o,{},{A:i})},"./node_modules/css-loader/dist/cjs.js!./style/completion.css"(e,o,r){var a=r("./node_modules/css-loader/dist/runtime/noSourceMaps.js"),t=r.n(a),n=r("./node_modules/css-loader/dist/runtime/api.js"),i=(r.n(n))()(t());i.push([e.id,`.ja-sidebar footer:has(> .ja-completion-switch) {
  flex-wrap: wrap;
  row-gap: 0;
}

.ja-completion-switch {
  display: flex;
  flex: none;
  gap: 4px;
  align-items: center;
  min-height: 24px;
  padding: 0;
  border: 0;
  background: none;
  color: inherit;
  font: inherit;
  cursor: pointer;
}

.ja-completion-switch:disabled {
  opacity: 0.45;
  cursor: default;
}
`,""]),r.d(o,{},{A:i})},"./node_modules/css-loader/dist/cjs.js!./style/composer.css"(e,o,r){var a=r("./node_modules/css-loader/dist/runtime/noSourceMaps.js"),t=r.n(a),n=r("./node_modules/css-loader/dist/runtime/api.js"),i=(r.n(n))()(t());i.push([e.id,`.ja-sidebar > .ja-composer {
  --ja-mode-color: var(--jp-brand-color1);

  margin: 8px 12px 0;
  overflow: visible;
  border: 1px solid var(--jp-border-color1);
  border-radius: 8px;
}

.ja-sidebar > .ja-composer[data-mode='discuss'] {
  --ja-mode-color: var(--jp-success-color1);
}

.ja-sidebar > .ja-composer[data-mode='plan'] {
  --ja-mode-color: var(--jp-warn-color1);
}

.ja-sidebar > .ja-composer:focus-within {
  border-color: var(--ja-mode-color);
}

.ja-composer textarea {
  display: block;
  box-sizing: border-box;
  width: 100%;
  max-height: 30vh;
  padding: 8px 10px 4px;
  border: 0;
  outline: none;
  background: none;
  color: var(--jp-ui-font-color0);
  font: inherit;
  resize: none;
}

.ja-composer textarea::placeholder {
  color: var(--jp-ui-font-color2);
}

.ja-hint:not(:empty) {
  padding: 8px 10px 0;
  color: var(--jp-error-color1);
  overflow-wrap: anywhere;
}

.ja-controls {
  display: flex;
  gap: 4px;
  padding: 4px 6px 6px;
}

.ja-controls button {
  display: flex;
  gap: 5px;
  align-items: center;
  height: 26px;
  padding: 0 5px;
  border: 0;
  border-radius: 13px;
  background: none;
  color: inherit;
  font: inherit;
  font-size: 12px;
  cursor: pointer;
}

.ja-controls button:disabled {
  opacity: 0.45;
  cursor: default;
}

.ja-controls .ja-mode {
  padding: 0 10px;
  background: color-mix(in srgb, var(--ja-mode-color) 18%, transparent);
  font-weight: 500;
}

.ja-sidebar [role='switch']::before {
  width: 22px;
  height: 13px;
  border-radius: 7px;
  background: radial-gradient(circle, white 4px, transparent 5px) left / 13px no-repeat
    var(--jp-layout-color3);
  content: '';
}

.ja-sidebar [role='switch'][aria-checked='true']::before {
  background-color: var(--jp-brand-color1);
  background-position: right;
}

.ja-controls .ja-attach {
  margin-left: auto;
}

.ja-controls .ja-send {
  background: var(--jp-brand-color1);
}

.ja-controls .ja-stop {
  background: var(--jp-error-color1);
}

.ja-controls :is(.ja-send, .ja-stop) svg [fill] {
  fill: white;
}

.ja-attachments button {
  margin: 8px 0 0 8px;
  padding: 0;
  overflow: hidden;
  border: 1px solid var(--jp-border-color2);
  border-radius: 4px;
  cursor: pointer;
}

.ja-attachments button:hover {
  border-color: var(--jp-error-color1);
  opacity: 0.6;
}

.ja-attachments img {
  display: block;
  width: 44px;
  height: 44px;
  object-fit: cover;
}

.ja-completer {
  position: absolute;
  inset: auto 0 calc(100% + 4px);
  z-index: 10;
  max-height: 240px;
  margin: 0;
  padding: 4px;
  overflow-y: auto;
  border: 1px solid var(--jp-border-color1);
  border-radius: 8px;
  background: var(--jp-layout-color1);
  box-shadow: var(--jp-elevation-z4);
  list-style: none;
}

.ja-completer li {
  padding: 3px 6px;
  overflow: hidden;
  border-radius: 4px;
  text-overflow: ellipsis;
  white-space: nowrap;
  cursor: pointer;
}

.ja-completer li[aria-selected='true'] {
  background: color-mix(in srgb, var(--jp-brand-color1) 18%, transparent);
}

.ja-completer code {
  font: 12px var(--jp-code-font-family);
}

.ja-completer span {
  margin-left: 8px;
  color: var(--jp-ui-font-color2);
}
`,""]),r.d(o,{},{A:i})},"./node_modules/css-loader/dist/cjs.js!./style/index.css"(e,o,r){var a=r("./node_modules/css-loader/dist/runtime/noSourceMaps.js"),t=r.n(a),n=r("./node_modules/css-loader/dist/runtime/api.js"),i=r.n(n),s=r("./node_modules/css-loader/dist/cjs.js!../jupyter_agent/ui/turn.css"),l=r("./node_modules/css-loader/dist/cjs.js!./style/sidebar.css"),d=r("./node_modules/css-loader/dist/cjs.js!./style/composer.css"),p=r("./node_modules/css-loader/dist/cjs.js!./style/completion.css"),c=r("./node_modules/css-loader/dist/cjs.js!./style/stale.css"),u=r("./node_modules/css-loader/dist/cjs.js!./style/inline.css"),j=i()(t());j.i(s.A),j.i(l.A),j.i(d.A),j.i(p.A),j.i(c.A),j.i(u.A),j.push([e.id,`/* An untrusted notebook loses the \\3c style> in its outputs, so the turn view's rules come along. */

.ja-icon {
  display: flex;
  padding: 4px;
  border: 0;
  border-radius: 4px;
  background: none;
  cursor: pointer;
}

.ja-icon > span {
  display: flex;
}

.ja-icon:hover {
  background: var(--jp-layout-color2);
}

.ja-icon:disabled {
  opacity: 0.45;
  cursor: default;
}

/* A card that is scrolled to brings its prompt along. */
.jp-Cell .ja-card {
  scroll-margin: 110px 0 16px;
}

/* Deny opens the box for a reason. */
.ja-card:not(.ja-denying) .ja-reason {
  display: none;
}

/* The kernel sends these hidden, because without this extension they would do nothing. */
button.ja-action[value] {
  display: inline-block !important;
  margin: 0 10px 0 0;
  padding: 0;
  border: 0;
  background: none;
  color: var(--jp-content-link-color);
  font: var(--jp-ui-font-size1) / 1.6 var(--jp-ui-font-family);
  white-space: nowrap;
  cursor: pointer;
}

button.ja-action[value]:hover {
  text-decoration: underline;
}

.ja-footer > button.ja-action[value] {
  margin: 0;
}

.ja-code-actions {
  margin-bottom: 8px;
}

::highlight(ja-evidence) {
  background: var(--jp-search-selected-match-background-color, #f5c800);
  color: var(--jp-search-selected-match-color, black);
}

.ja-fix,
.ja-earlier,
.ja-kernel-notice button {
  padding: 2px 10px;
  border: 1px solid var(--jp-border-color1);
  border-radius: 4px;
  background: var(--jp-layout-color1);
  color: var(--jp-ui-font-color1);
  font: var(--jp-ui-font-size1) var(--jp-ui-font-family);
  cursor: pointer;
}

:is(.ja-fix, .ja-earlier, .ja-kernel-notice button):hover {
  background: var(--jp-layout-color2);
}

.ja-fix {
  margin: 6px 0 0 calc(var(--jp-cell-prompt-width) + var(--jp-cell-collapser-width));
}

.ja-without-fix .ja-fix {
  display: none;
}
`,""]),r.d(o,{},{A:j})},"./node_modules/css-loader/dist/cjs.js!./style/inline.css"(e,o,r){var a=r("./node_modules/css-loader/dist/runtime/noSourceMaps.js"),t=r.n(a),n=r("./node_modules/css-loader/dist/runtime/api.js"),i=(r.n(n))()(t());i.push([e.id,`.jp-Cell > .ja-inline {
  margin: 4px 0 4px calc(var(--jp-cell-prompt-width) + var(--jp-cell-collapser-width));
  overflow: visible;
  color: var(--jp-ui-font-color1);
  font: var(--jp-ui-font-size1) / 1.45 var(--jp-ui-font-family);
  scroll-margin: 160px 0 16px;
}

.ja-inline [hidden],
.ja-inline-note:empty {
  display: none !important;
}

.ja-line {
  display: flex;
  align-items: center;
  padding-right: 4px;
  border: 1px solid var(--jp-border-color1);
  border-radius: 6px;
}

.ja-line:focus-within {
  border-color: var(--jp-brand-color1);
}

.ja-line input {
  flex: 1;
  min-width: 0;
  padding: 6px 10px;
  border: 0;
  outline: none;
  background: none;
  color: var(--jp-ui-font-color0);
  font: inherit;
}

.ja-line input::placeholder {
  color: var(--jp-ui-font-color2);
}

.ja-inline-note {
  margin-top: 4px;
}

.ja-review {
  display: flex;
  flex-wrap: wrap;
  gap: 6px;
  margin-top: 6px;
}

.ja-review button {
  padding: 4px 12px;
  border: 0;
  border-radius: 3px;
  background: var(--jp-layout-color2);
  color: var(--jp-ui-font-color0);
  font: inherit;
  cursor: pointer;
}

.ja-review button:first-child {
  background: var(--jp-brand-color1);
  color: var(--jp-ui-inverse-font-color1);
}

.ja-review button:disabled {
  opacity: 0.45;
  cursor: default;
}

.ja-inline button:focus-visible {
  outline: 2px solid var(--jp-brand-color1);
  outline-offset: 1px;
}

.ja-inline > .ja-exchange {
  margin: 2px 0 0;
  padding: 0 10px 6px;
}

.cm-editor .cm-line.ja-removed {
  background: #e5393526;
  text-decoration: line-through #e5393590;
}

.ja-removed .ja-differs {
  background: #e5393545;
}

.ja-added {
  display: block;
  min-height: 1lh;
  padding: 0 2px 0 6px;
  background: #2ea04326;
  white-space: pre-wrap;
  overflow-wrap: anywhere;
  text-decoration: none;
  contain: inline-size;
}

.ja-new-cell {
  margin: 8px 0 0;
  padding: var(--jp-code-padding) 6px;
  border: 1px dashed #2ea043;
  background: #2ea04326;
  font: var(--jp-code-font-size) / var(--jp-code-line-height) var(--jp-code-font-family);
  white-space: pre-wrap;
  overflow-wrap: anywhere;
}

.ja-added .ja-differs {
  background: #2ea04350;
}

.cm-line.ja-prompt-line span {
  color: inherit;
  font-style: normal;
  font-weight: normal;
}

.cm-line.ja-prompt-line :is(.ja-magic, .ja-magic *) {
  color: var(--jp-content-link-color);
  font-weight: 600;
}

.ja-ran .jp-InputPrompt {
  font-size: 0;
}

.ja-ran .jp-InputPrompt::before {
  font-size: var(--jp-code-font-size);
  content: '[✓]:' / 'Run by the agent';
}
`,""]),r.d(o,{},{A:i})},"./node_modules/css-loader/dist/cjs.js!./style/sidebar.css"(e,o,r){var a=r("./node_modules/css-loader/dist/runtime/noSourceMaps.js"),t=r.n(a),n=r("./node_modules/css-loader/dist/runtime/api.js"),i=(r.n(n))()(t());i.push([e.id,`.ja-sidebar {
  display: flex;
  flex-direction: column;
  min-width: 300px !important;
  height: 100%;
  background: var(--jp-layout-color1);
  color: var(--jp-ui-font-color1);
  font: var(--jp-ui-font-size1) / 1.45 var(--jp-ui-font-family);
}

/* Notebook 7 sizes its side panel without asking what is in it. */
#main-split-panel > :has(.ja-sidebar) {
  min-width: 300px !important;
}

.ja-sidebar > * {
  flex: none;
}

.ja-sidebar [hidden] {
  display: none !important;
}

.ja-sidebar :is(button, select, summary, .ja-transcript):focus-visible {
  outline: 2px solid var(--jp-brand-color1);
  outline-offset: -1px;
}

.ja-sidebar > header {
  display: flex;
  gap: 8px;
  align-items: center;
  padding: 4px 8px 4px 12px;
  border-bottom: 1px solid var(--jp-border-color2);
}

.ja-sidebar > header h2 {
  margin: 0;
  font-size: var(--jp-ui-font-size0);
  font-weight: 600;
  letter-spacing: 1px;
  text-transform: uppercase;
}

.ja-notebook-name {
  overflow: hidden;
  color: var(--jp-ui-font-color2);
  text-overflow: ellipsis;
  white-space: nowrap;
}

.ja-new {
  margin-left: auto;
}

.ja-spoken {
  position: absolute;
  width: 1px;
  height: 1px;
  overflow: hidden;
  clip-path: inset(50%);
}

.ja-sidebar > .ja-welcome,
.ja-sidebar > .ja-transcript {
  flex: 1 1 0;
  min-height: 0;
  padding: 0 12px;
  overflow: hidden auto;
}

.ja-welcome {
  display: flex;
  flex-direction: column;
  justify-content: safe center;
  text-align: center;
}

.ja-welcome h3 {
  margin: 8px 0 0;
  font-size: var(--jp-ui-font-size2);
  font-weight: 600;
}

.ja-welcome p {
  margin: 6px 8px 16px;
  color: var(--jp-ui-font-color2);
}

.ja-suggestions button {
  display: block;
  width: 100%;
  margin-bottom: 6px;
  padding: 7px 10px;
  border: 1px solid var(--jp-border-color2);
  border-radius: 8px;
  background: none;
  color: inherit;
  font: inherit;
  text-align: left;
  overflow-wrap: anywhere;
  cursor: pointer;
}

.ja-suggestions button:hover {
  border-color: var(--jp-brand-color1);
}

.ja-earlier {
  display: block;
  margin: 12px auto 0;
}

.ja-exchange {
  margin: 12px 0 16px;
}

.ja-asked {
  max-height: 16em;
  margin-bottom: 6px;
  padding: 7px 10px;
  overflow-y: auto;
  border-radius: 8px;
  background: color-mix(in srgb, var(--jp-brand-color1) 11%, transparent);
  color: var(--jp-ui-font-color0);
  white-space: pre-wrap;
  overflow-wrap: anywhere;
}

.ja-asked img {
  display: block;
  max-width: 100%;
  max-height: 96px;
  margin-top: 6px;
  border-radius: 4px;
}

.ja-cell-link {
  float: right;
  margin-left: 8px;
  padding: 0;
  border: 0;
  background: none;
  color: var(--jp-content-link-color);
  font: inherit;
  cursor: pointer;
}

.ja-cell-link:hover {
  text-decoration: underline;
}

.ja-exchange .jp-OutputArea :is(.jp-OutputPrompt, .jp-OutputArea-promptOverlay) {
  display: none;
}

.ja-exchange .jp-OutputArea-child,
.ja-exchange .jp-OutputArea-output {
  display: block;
  padding-right: 0;
  overflow-x: auto;
}

.ja-exchange .jp-RenderedHTMLCommon {
  padding-right: 0;
  font-size: var(--jp-ui-font-size1);
}

/* A printed table is unreadable once its lines wrap. */
.ja-exchange .jp-RenderedText:not([data-mime-type$='stderr']) pre {
  font-size: 12px;
  white-space: pre;
}

.ja-exchange .jp-RenderedText[data-mime-type$='stderr'] pre {
  word-break: normal;
  overflow-wrap: anywhere;
}

.ja-exchange .jp-RenderedImage img {
  max-width: 100%;
  height: auto;
}

.ja-exchange :is(.ja-footer, .ja-quiet:not(.ja-warning), button.ja-action[value]) {
  font-size: 11px;
}

.ja-exchange .ja-text > p:has(+ .ja-quiet) {
  margin-bottom: 4px;
}

.ja-exchange-note {
  margin: 4px 0 0;
  color: var(--jp-ui-font-color2);
  font-size: 11px;
}

.ja-exchange-note:empty {
  display: none;
}

.ja-stored-step > summary {
  padding: 2px 0;
  overflow: hidden;
  text-overflow: ellipsis;
  white-space: nowrap;
  cursor: pointer;
}

.ja-stored-step[data-ok='false'] > summary,
.ja-stored-reason {
  color: var(--jp-error-color1);
}

.ja-stored-step pre {
  margin: 4px 0;
  padding: 6px 8px;
  border-radius: 4px;
  background: color-mix(in srgb, currentcolor 7%, transparent);
  font: 12px / 1.4 var(--jp-code-font-family);
  white-space: pre-wrap;
  overflow-wrap: anywhere;
}

.ja-stored-step .ja-stored-result {
  overflow-x: auto;
  background: none;
  white-space: pre;
}

.ja-stored-reason,
.ja-stored-answer {
  margin: 6px 0;
  overflow-x: auto;
}

.ja-stored .ja-stored-answer pre {
  margin: 4px 0;
  padding: 6px 8px;
  overflow-x: auto;
  background: #8882;
}

.ja-stored .ja-stored-answer pre code {
  padding: 0;
  background: none;
  white-space: pre;
}

.ja-stored .ja-stored-answer table {
  display: block;
  overflow-x: auto;
}

.ja-kernel-notice:not(:empty) {
  margin: 6px 12px 0;
  padding: 8px 10px;
  border-left: 3px solid var(--jp-warn-color1);
  border-radius: 4px;
  background: color-mix(in srgb, var(--jp-warn-color1) 12%, transparent);
  overflow-wrap: anywhere;
}

.ja-kernel-notice button {
  display: block;
  margin-top: 6px;
}

.ja-sidebar > footer {
  display: flex;
  gap: 8px;
  align-items: center;
  min-height: 28px;
  padding: 0 12px 2px;
  color: var(--jp-ui-font-color2);
  font-size: 11px;
}

.ja-models {
  flex: 1 1 150px;
  min-width: 0;
  max-width: max-content;
  field-sizing: content;
  height: 26px;
  margin-right: auto;
  border: 0;
  background: var(--jp-layout-color1);
  color: var(--jp-ui-font-color1);
  font: var(--jp-ui-font-size1) var(--jp-ui-font-family);
  text-overflow: ellipsis;
  cursor: pointer;
}

.ja-usage {
  white-space: nowrap;
}
`,""]),r.d(o,{},{A:i})},"./node_modules/css-loader/dist/cjs.js!./style/stale.css"(e,o,r){var a=r("./node_modules/css-loader/dist/runtime/noSourceMaps.js"),t=r.n(a),n=r("./node_modules/css-loader/dist/runtime/api.js"),i=(r.n(n))()(t());i.push([e.id,`.ja-stale {
  display: flex;
  flex-wrap: wrap;
  gap: 4px 12px;
  align-items: baseline;
  padding: 3px 8px;
  border-left: 3px solid var(--jp-warn-color0);
  color: var(--jp-ui-font-color1);
  font: var(--jp-ui-font-size1) / 1.4 var(--jp-ui-font-family);
}

/* The second is for a replay, whose own output has said so. */
.ja-stale:empty,
.ja-exchange:has(.ja-says-stale) > .ja-stale {
  display: none;
}

.jp-Cell > .ja-stale {
  margin: 4px 0 0 calc(var(--jp-cell-prompt-width) + var(--jp-cell-collapser-width));
}

.ja-stale code {
  font-family: var(--jp-code-font-family);
}

.ja-stale button {
  padding: 0;
  border: 0;
  background: none;
  color: var(--jp-content-link-color);
  font: inherit;
  text-decoration: underline;
  cursor: pointer;
}
`,""]),r.d(o,{},{A:i})},"./node_modules/css-loader/dist/runtime/api.js"(e){e.exports=function(e){var o=[];return o.toString=function(){return this.map(function(o){var r="",a=void 0!==o[5];return o[4]&&(r+="@supports (".concat(o[4],") {")),o[2]&&(r+="@media ".concat(o[2]," {")),a&&(r+="@layer".concat(o[5].length>0?" ".concat(o[5]):""," {")),r+=e(o),a&&(r+="}"),o[2]&&(r+="}"),o[4]&&(r+="}"),r}).join("")},o.i=function(e,r,a,t,n){"string"==typeof e&&(e=[[null,e,void 0]]);var i={};if(a)for(var s=0;s<this.length;s++){var l=this[s][0];null!=l&&(i[l]=!0)}for(var d=0;d<e.length;d++){var p=[].concat(e[d]);a&&i[p[0]]||(void 0!==n&&(void 0===p[5]||(p[1]="@layer".concat(p[5].length>0?" ".concat(p[5]):""," {").concat(p[1],"}")),p[5]=n),r&&(p[2]&&(p[1]="@media ".concat(p[2]," {").concat(p[1],"}")),p[2]=r),t&&(p[4]?(p[1]="@supports (".concat(p[4],") {").concat(p[1],"}"),p[4]=t):p[4]="".concat(t)),o.push(p))}},o}},"./node_modules/css-loader/dist/runtime/noSourceMaps.js"(e){e.exports=function(e){return e[1]}},"./node_modules/style-loader/dist/runtime/injectStylesIntoStyleTag.js"(e){var o=[];function r(e){for(var r=-1,a=0;a<o.length;a++)if(o[a].identifier===e){r=a;break}return r}function a(e,a){for(var t={},n=[],i=0;i<e.length;i++){var s=e[i],l=a.base?s[0]+a.base:s[0],d=t[l]||0,p="".concat(l," ").concat(d);t[l]=d+1;var c=r(p),u={css:s[1],media:s[2],sourceMap:s[3],supports:s[4],layer:s[5]};if(-1!==c)o[c].references++,o[c].updater(u);else{var j=function(e,o){var r=o.domAPI(o);return r.update(e),function(o){o?(o.css!==e.css||o.media!==e.media||o.sourceMap!==e.sourceMap||o.supports!==e.supports||o.layer!==e.layer)&&r.update(e=o):r.remove()}}(u,a);a.byIndex=i,o.splice(i,0,{identifier:p,updater:j,references:1})}n.push(p)}return n}e.exports=function(e,t){var n=a(e=e||[],t=t||{});return function(e){e=e||[];for(var i=0;i<n.length;i++){var s=r(n[i]);o[s].references--}for(var l=a(e,t),d=0;d<n.length;d++){var p=r(n[d]);0===o[p].references&&(o[p].updater(),o.splice(p,1))}n=l}}},"./node_modules/style-loader/dist/runtime/insertBySelector.js"(e){var o={};e.exports=function(e,r){var a=function(e){if(void 0===o[e]){var r=document.querySelector(e);if(window.HTMLIFrameElement&&r instanceof window.HTMLIFrameElement)try{r=r.contentDocument.head}catch(e){r=null}o[e]=r}return o[e]}(e);if(!a)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");a.appendChild(r)}},"./node_modules/style-loader/dist/runtime/insertStyleElement.js"(e){e.exports=function(e){var o=document.createElement("style");return e.setAttributes(o,e.attributes),e.insert(o,e.options),o}},"./node_modules/style-loader/dist/runtime/setAttributesWithoutAttributes.js"(e,o,r){e.exports=function(e){var o=r.nc;o&&e.setAttribute("nonce",o)}},"./node_modules/style-loader/dist/runtime/styleDomAPI.js"(e){e.exports=function(e){if("u"<typeof document)return{update:function(){},remove:function(){}};var o=e.insertStyleElement(e);return{update:function(r){var a,t,n;a="",r.supports&&(a+="@supports (".concat(r.supports,") {")),r.media&&(a+="@media ".concat(r.media," {")),(t=void 0!==r.layer)&&(a+="@layer".concat(r.layer.length>0?" ".concat(r.layer):""," {")),a+=r.css,t&&(a+="}"),r.media&&(a+="}"),r.supports&&(a+="}"),(n=r.sourceMap)&&"u">typeof btoa&&(a+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(n))))," */")),e.styleTagTransform(a,o,e.options)},remove:function(){var e;null===(e=o).parentNode||e.parentNode.removeChild(e)}}}},"./node_modules/style-loader/dist/runtime/styleTagTransform.js"(e){e.exports=function(e,o){if(o.styleSheet)o.styleSheet.cssText=e;else{for(;o.firstChild;)o.removeChild(o.firstChild);o.appendChild(document.createTextNode(e))}}},"./style/index.js"(e,o,r){var a=r("./node_modules/style-loader/dist/runtime/injectStylesIntoStyleTag.js"),t=r.n(a),n=r("./node_modules/style-loader/dist/runtime/styleDomAPI.js"),i=r.n(n),s=r("./node_modules/style-loader/dist/runtime/insertBySelector.js"),l=r.n(s),d=r("./node_modules/style-loader/dist/runtime/setAttributesWithoutAttributes.js"),p=r.n(d),c=r("./node_modules/style-loader/dist/runtime/insertStyleElement.js"),u=r.n(c),j=r("./node_modules/style-loader/dist/runtime/styleTagTransform.js"),m=r.n(j),f=r("./node_modules/css-loader/dist/cjs.js!./style/index.css"),x={};x.styleTagTransform=m(),x.setAttributes=p(),x.insert=l().bind(null,"head"),x.domAPI=i(),x.insertStyleElement=u(),t()(f.A,x),f.A&&f.A.locals&&f.A.locals}}]);