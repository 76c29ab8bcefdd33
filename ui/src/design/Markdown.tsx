/** Markdown as elements. HTML in it stays text, and an image becomes a link, so nothing runs and nothing loads. */
import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { createElement, Fragment, type ReactNode, useMemo } from "react";
import { safeHref } from "../lib/links";

export function Markdown({ text }: { text: string }) {
  return <div className="prose">{useMemo(() => all(lexer(dedent(text))), [text])}</div>;
}

/** Docs are often indented with the Python around them, which Markdown would take for code. */
function dedent(text: string): string {
  const margins = text.match(/(?<=\n)[ \t]*(?=\S)/g) ?? [];
  const margin = margins.reduce((least, each) => Math.min(least, each.length), margins[0]?.length ?? 0);
  return text.replace(new RegExp(`^[ \\t]{0,${margin}}`, "gm"), "");
}

const all = (tokens: Token[] = []): ReactNode =>
  tokens.map((token, n) => <Fragment key={n}>{one(token as MarkedToken)}</Fragment>);

const cells = (tag: "th" | "td", row: Tokens.TableCell[]) =>
  row.map((cell, key) => createElement(tag, { key, style: { textAlign: cell.align ?? undefined } }, all(cell.tokens)));

const character = (entity: string) => new DOMParser().parseFromString(`<p>${entity}`, "text/html").body.textContent;

function one(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "br":
    case "hr":
      return createElement(token.type);
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return createElement(token.type, null, all(token.tokens));
    case "heading":
      return createElement(`h${Math.min(token.depth + 1, 6)}`, null, all(token.tokens));
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "code":
      return <pre tabIndex={0}>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "list":
      return token.ordered ? <ol start={token.start || 1}>{all(token.items)}</ol> : <ul>{all(token.items)}</ul>;
    case "list_item":
      return <li>{all(token.tokens)}</li>;
    case "link":
    case "image":
      return (
        <a href={safeHref(token.href)} target="_blank" rel="noreferrer">
          {token.text ? all(token.tokens) : token.href}
        </a>
      );
    case "table":
      return (
        <table>
          <thead>
            <tr>{cells("th", token.header)}</tr>
          </thead>
          <tbody>
            {token.rows.map((row, n) => (
              <tr key={n}>{cells("td", row)}</tr>
            ))}
          </tbody>
        </table>
      );
    case "text":
      return token.tokens ? all(token.tokens) : token.text.replace(/&#?\w+;/g, character);
    case "escape":
      return token.text;
    default:
      return token.raw;
  }
}
