// The editor, which is CodeMirror.
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { HighlightStyle, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const colours = HighlightStyle.define([
  { tag: tags.keyword, class: "keyword" },
  { tag: [tags.string, tags.number, tags.bool, tags.null], class: "value" },
  { tag: tags.comment, class: "faint" },
]);

/** Its value is where the line starts. @type {import("@codemirror/state").StateEffectType<number>} */
const blame = StateEffect.define();
const guiltyLine = StateField.define({
  create: () => Decoration.none,
  update(marks, change) {
    const blamed = change.effects.find((effect) => effect.is(blame));
    if (blamed) return Decoration.set(Decoration.line({ class: "guilty" }).range(blamed.value));
    return change.docChanged ? Decoration.none : marks;
  },
  provide: (field) => EditorView.decorations.from(field),
});

export class Editor {
  #view;
  #isSetting = false;

  /** @param {HTMLElement} parent @param {() => void} onEdit @param {() => void} onRun */
  constructor(parent, onEdit, onRun) {
    const run = () => {
      onRun();
      return true;
    };
    const runKeys = ["Mod-Enter", "Shift-Enter"].map((key) => ({ key, run }));
    const extensions = [
      keymap.of([...runKeys, ...defaultKeymap, ...historyKeymap, indentWithTab]),
      lineNumbers(),
      history(),
      python(),
      indentUnit.of("    "),
      syntaxHighlighting(colours),
      guiltyLine,
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({
        "aria-label": "Program. Press Escape and then Tab to leave it",
        tabindex: "0",
      }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged && !this.#isSetting) onEdit();
      }),
    ];
    this.#view = new EditorView({ parent, extensions });
  }

  get code() {
    return this.#view.state.doc.toString();
  }

  /** Undo brings back what was there. */
  set code(text) {
    this.#isSetting = true;
    const changes = { from: 0, to: this.#view.state.doc.length, insert: text };
    this.#view.dispatch({ changes, selection: { anchor: 0 }, scrollIntoView: true });
    this.#isSetting = false;
  }

  /** The mark stays until the next edit. @param {number} number */
  markLine(number) {
    const { doc } = this.#view.state;
    const { from } = doc.line(Math.max(1, Math.min(doc.lines, number)));
    const effects = [blame.of(from), EditorView.scrollIntoView(from, { y: "center" })];
    this.#view.dispatch({ effects });
  }
}
