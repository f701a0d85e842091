"use strict";(self.rspackChunkjupyter_kernel_agent=self.rspackChunkjupyter_kernel_agent||[]).push([[700],{34(o,r,e){var a=e(601),t=e.n(a),n=e(314),i=(e.n(n))()(t());i.push([o.id,`/* Sent with each turn, so keep it small. The fallbacks serve front ends with no Jupyter theme. */
.ja { overflow-wrap: anywhere; }
.ja > :last-child, .ja.ja-text > :last-child { margin-bottom: 0; }
.ja.ja-text { padding: 4px 0; }
.ja.ja-text table { margin-left: 0; }
.ja-quiet, .ja-result, .ja-step > summary, .ja-footer {
  color: var(--jp-ui-font-color2, #777);
  font-size: var(--jp-ui-font-size1, 13px);
}
.ja-step > summary { color: var(--jp-ui-font-color1, inherit); cursor: pointer; }
.ja-result, .ja-group { margin-left: 1.1em; }
.ja-bad { color: var(--jp-error-color1, #d32f2f); }
.ja-warning { border-left: 3px solid var(--jp-warn-color1, #f57c00); padding-left: 8px; }
.ja pre, .ja pre.ja-code {
  background: var(--jp-cell-editor-background, #8881);
  margin: 4px 0;
  padding: 6px 8px;
  white-space: pre-wrap;
}
.ja.ja pre code { background: none; padding: 0; white-space: inherit; }
.ja-k { color: var(--jp-mirror-editor-keyword-color, #2a8a2a); font-weight: bold; }
.ja-b { color: var(--jp-mirror-editor-builtin-color, #2a8a2a); }
.ja-s { color: var(--jp-mirror-editor-string-color, #c44); }
.ja-n { color: var(--jp-mirror-editor-number-color, #2a8a2a); }
.ja-c { color: var(--jp-mirror-editor-comment-color, #588); font-style: italic; }
.ja-add { background: #2a23; }
.ja-del { background: #e333; }
.ja a.ja-found { color: inherit; text-decoration: underline dotted; }
.ja-unfound { text-decoration: underline wavy var(--jp-warn-color1, #f57c00); }
`,""]),e.d(r,{},{A:i})},158(o,r,e){var a=e(601),t=e.n(a),n=e(314),i=(e.n(n))()(t());i.push([o.id,`.ja-sidebar > .ja-composer {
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

.ja-controls button > span {
  display: flex;
}

.ja-controls .ja-mode {
  padding: 0 10px;
  background: color-mix(in srgb, var(--ja-mode-color) 18%, transparent);
  font-weight: 500;
}

.ja-agent-switch::before {
  width: 22px;
  height: 13px;
  border-radius: 7px;
  background: radial-gradient(circle, white 4px, transparent 5px) left / 13px no-repeat
    var(--jp-layout-color3);
  content: '';
}

.ja-agent-switch[aria-checked='true']::before {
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
`,""]),e.d(r,{},{A:i})},646(o,r,e){var a=e(601),t=e.n(a),n=e(314),i=e.n(n),p=e(34),l=e(938),c=e(158),s=i()(t());s.i(p.A),s.i(l.A),s.i(c.A),s.push([o.id,`/* An untrusted notebook loses the \\3c style> in its outputs, so the turn view's rules come along. */

/* The kernel sends these hidden, because without this extension they would do nothing. */
button.ja-action[name] {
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

button.ja-action[name]:hover {
  text-decoration: underline;
}

.ja-footer > button.ja-action[name]:first-of-type {
  margin-left: 6px;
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
`,""]),e.d(r,{},{A:s})},938(o,r,e){var a=e(601),t=e.n(a),n=e(314),i=(e.n(n))()(t());i.push([o.id,`.ja-sidebar {
  display: flex;
  flex-direction: column;
  min-width: 300px !important;
  height: 100%;
  background: var(--jp-layout-color1);
  color: var(--jp-ui-font-color1);
  font: var(--jp-ui-font-size1) / 1.45 var(--jp-ui-font-family);
}

.ja-sidebar > * {
  flex: none;
}

.ja-sidebar [hidden]:not(.ja-action) {
  display: none !important;
}

.ja-sidebar :is(button, select, summary, .ja-transcript):focus-visible {
  outline: 2px solid var(--jp-brand-color1);
  outline-offset: -1px;
}

.ja-sidebar > header {
  display: flex;
  gap: 8px;
  align-items: baseline;
  padding: 8px 12px;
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

.ja-exchange .jp-RenderedImage img {
  max-width: 100%;
  height: auto;
}

.ja-exchange :is(.ja-footer, .ja-quiet, .ja-footer > button.ja-action[name]) {
  font-size: 11px;
}

.ja-exchange .ja-text > p:has(+ .ja-quiet) {
  margin-bottom: 4px;
}

.ja-exchange-note,
.ja-stored-facts {
  margin: 4px 0 0;
  color: var(--jp-ui-font-color2);
  font-size: 11px;
}

.ja-exchange-note:empty,
.ja-stored-facts:empty {
  display: none;
}

.ja-stored-step > summary {
  padding: 2px 0;
  overflow: hidden;
  color: var(--jp-ui-font-color2);
  text-overflow: ellipsis;
  white-space: nowrap;
  cursor: pointer;
}

.ja-stored-step b {
  color: var(--jp-ui-font-color1);
  font-weight: 500;
}

.ja-stored-step[data-ok='false'] b,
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
  min-width: 0;
  border: 0;
  background: var(--jp-layout-color1);
  color: inherit;
  font: inherit;
  text-overflow: ellipsis;
  cursor: pointer;
}

.ja-usage {
  margin-left: auto;
  white-space: nowrap;
}
`,""]),e.d(r,{},{A:i})},314(o){o.exports=function(o){var r=[];return r.toString=function(){return this.map(function(r){var e="",a=void 0!==r[5];return r[4]&&(e+="@supports (".concat(r[4],") {")),r[2]&&(e+="@media ".concat(r[2]," {")),a&&(e+="@layer".concat(r[5].length>0?" ".concat(r[5]):""," {")),e+=o(r),a&&(e+="}"),r[2]&&(e+="}"),r[4]&&(e+="}"),e}).join("")},r.i=function(o,e,a,t,n){"string"==typeof o&&(o=[[null,o,void 0]]);var i={};if(a)for(var p=0;p<this.length;p++){var l=this[p][0];null!=l&&(i[l]=!0)}for(var c=0;c<o.length;c++){var s=[].concat(o[c]);a&&i[s[0]]||(void 0!==n&&(void 0===s[5]||(s[1]="@layer".concat(s[5].length>0?" ".concat(s[5]):""," {").concat(s[1],"}")),s[5]=n),e&&(s[2]&&(s[1]="@media ".concat(s[2]," {").concat(s[1],"}")),s[2]=e),t&&(s[4]?(s[1]="@supports (".concat(s[4],") {").concat(s[1],"}"),s[4]=t):s[4]="".concat(t)),r.push(s))}},r}},601(o){o.exports=function(o){return o[1]}},72(o){var r=[];function e(o){for(var e=-1,a=0;a<r.length;a++)if(r[a].identifier===o){e=a;break}return e}function a(o,a){for(var t={},n=[],i=0;i<o.length;i++){var p=o[i],l=a.base?p[0]+a.base:p[0],c=t[l]||0,s="".concat(l," ").concat(c);t[l]=c+1;var d=e(s),u={css:p[1],media:p[2],sourceMap:p[3],supports:p[4],layer:p[5]};if(-1!==d)r[d].references++,r[d].updater(u);else{var j=function(o,r){var e=r.domAPI(r);return e.update(o),function(r){r?(r.css!==o.css||r.media!==o.media||r.sourceMap!==o.sourceMap||r.supports!==o.supports||r.layer!==o.layer)&&e.update(o=r):e.remove()}}(u,a);a.byIndex=i,r.splice(i,0,{identifier:s,updater:j,references:1})}n.push(s)}return n}o.exports=function(o,t){var n=a(o=o||[],t=t||{});return function(o){o=o||[];for(var i=0;i<n.length;i++){var p=e(n[i]);r[p].references--}for(var l=a(o,t),c=0;c<n.length;c++){var s=e(n[c]);0===r[s].references&&(r[s].updater(),r.splice(s,1))}n=l}}},659(o){var r={};o.exports=function(o,e){var a=function(o){if(void 0===r[o]){var e=document.querySelector(o);if(window.HTMLIFrameElement&&e instanceof window.HTMLIFrameElement)try{e=e.contentDocument.head}catch(o){e=null}r[o]=e}return r[o]}(o);if(!a)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");a.appendChild(e)}},540(o){o.exports=function(o){var r=document.createElement("style");return o.setAttributes(r,o.attributes),o.insert(r,o.options),r}},56(o,r,e){o.exports=function(o){var r=e.nc;r&&o.setAttribute("nonce",r)}},206(o){o.exports=function(o){if("u"<typeof document)return{update:function(){},remove:function(){}};var r=o.insertStyleElement(o);return{update:function(e){var a,t,n;a="",e.supports&&(a+="@supports (".concat(e.supports,") {")),e.media&&(a+="@media ".concat(e.media," {")),(t=void 0!==e.layer)&&(a+="@layer".concat(e.layer.length>0?" ".concat(e.layer):""," {")),a+=e.css,t&&(a+="}"),e.media&&(a+="}"),e.supports&&(a+="}"),(n=e.sourceMap)&&"u">typeof btoa&&(a+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(n))))," */")),o.styleTagTransform(a,r,o.options)},remove:function(){var o;null===(o=r).parentNode||o.parentNode.removeChild(o)}}}},113(o){o.exports=function(o,r){if(r.styleSheet)r.styleSheet.cssText=o;else{for(;r.firstChild;)r.removeChild(r.firstChild);r.appendChild(document.createTextNode(o))}}},959(o,r,e){var a=e(72),t=e.n(a),n=e(206),i=e.n(n),p=e(659),l=e.n(p),c=e(56),s=e.n(c),d=e(540),u=e.n(d),j=e(113),f=e.n(j),x=e(646),h={};h.styleTagTransform=f(),h.setAttributes=s(),h.insert=l().bind(null,"head"),h.domAPI=i(),h.insertStyleElement=u(),t()(x.A,h),x.A&&x.A.locals&&x.A.locals}}]);