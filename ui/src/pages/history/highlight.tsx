import type { ReactNode } from "react";

const QUOTED = String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`;
const KEYWORDS =
  `and as assert async await break class continue def del elif else except False finally for from if import
  in is lambda None not or pass raise return True try while with yield`.replaceAll(/\s+/g, "|");
const PYTHON = new RegExp(
  String.raw`(?<comment>#.*)|(?<string>"""[^]*?"""|'''[^]*?'''|${QUOTED})|(?<key>^[ \t]*@[\w.]+)|(?<word>\b(?:${KEYWORDS})\b)`,
  "gm",
);
const SPEC = new RegExp(
  String.raw`(?<comment>(?<!\S)#.*)|(?<key>(?<![\w./-])[\w.-]+(?=:(?: |$)))|(?<string>(?<!\w)(?:${QUOTED}))`,
  "gm",
);
const LARGEST = 500_000;

/** The lines of a Python, YAML or JSON file, coloured. */
export function highlight(file: string, text: string): ReactNode[][] {
  const lines: ReactNode[][] = [[]];
  let at = 0;
  function add(end: number, kind?: string) {
    for (const [n, part] of text.slice(at, end).split("\n").entries()) {
      if (n) lines.push([]);
      if (part)
        lines.at(-1)!.push(
          kind ? (
            <span key={at} className={kind}>
              {part}
            </span>
          ) : (
            part
          ),
        );
    }
    at = end;
  }
  for (const found of text.length > LARGEST ? [] : text.matchAll(file.endsWith(".py") ? PYTHON : SPEC)) {
    add(found.index);
    add(
      found.index + found[0].length,
      Object.keys(found.groups!).find((kind) => found.groups![kind]),
    );
  }
  add(text.length);
  return lines.at(-1)!.length ? lines : lines.slice(0, -1);
}
