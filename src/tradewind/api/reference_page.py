"""The OpenAPI document as one page that needs no script and no other host."""

import base64
import hashlib
import json
import re
from collections import defaultdict
from html import escape
from typing import Any

from tradewind.api.schemas import Json

_STYLE = """
:root{color-scheme:light dark;font:15px/1.5 system-ui,sans-serif}body{max-width:62rem;margin:2rem auto;padding:0 1rem}
a{color:light-dark(#0550ae,#79c0ff)}nav a{margin-right:.8em;display:inline-block}code{overflow-wrap:anywhere}
details,section{border-top:1px solid #8884;padding:.35rem 0}summary{cursor:pointer}h3,h4{margin:.6rem 0 .2rem}
summary b{display:inline-block;width:4.5em}table{border-collapse:collapse;width:100%}:target{background:#8882}
th,td{text-align:left;vertical-align:top;padding:.1rem .6rem .1rem 0}th{font-weight:400;width:34%}
"""
_DIGEST = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
POLICY = f"default-src 'none'; style-src 'sha256-{_DIGEST}'; frame-ancestors 'none'; base-uri 'none'"


def render(document: Json) -> str:
    groups = defaultdict(list)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            groups[operation["tags"][0]].append(_operation(method, path, operation))
    groups = defaultdict(list, sorted(groups.items(), key=lambda group: ("/" in group[0], group[0])))
    groups["schemas"] = [
        f'<section id="{escape(name)}"><h3>{escape(name)}</h3>{_text(schema)}{_fields(schema)}</section>'
        for name, schema in document["components"]["schemas"].items()
    ]
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>Tradewind's REST API</title><style>{_STYLE}</style><h1>Tradewind's REST API</h1>"
        "<p>Send <code>Authorization: Bearer TOKEN</code>, with an API key or one from <code>POST /auth/token</code>"
        '. A star marks what is required. For tools there is <a href="openapi.json">openapi.json</a>.</p><nav>'
        + " ".join(f'<a href="#{escape(name)}">{escape(name)}</a>' for name in groups)
        + "</nav><main>"
        + "".join(f'<h2 id="{escape(name)}">{escape(name)}</h2>{"".join(parts)}' for name, parts in groups.items())
        + "</main></html>"
    )


def _operation(method: str, path: str, operation: Json) -> str:
    given = [(each["name"], each.get("required"), each["schema"]) for each in operation["parameters"]]
    contents = {"Body": operation.get("requestBody")}
    contents |= {f"Reply {status}": reply for status, reply in operation["responses"].items() if "$ref" not in reply}
    return (
        f"<details><summary><b>{method.upper()}</b><code>{escape(path)}</code></summary>"
        f"<h3>{escape(operation['summary'])}</h3>{_text(operation)}<p>Needs: {escape(operation['x-needs'])}</p>"
        + _table(given)
        + "".join(
            f"<h4>{title}</h4>"
            + _table([(media, False, each["schema"]) for media, each in part.get("content", {}).items()])
            for title, part in contents.items()
            if part
        )
        + "</details>"
    )


def _text(described: Json) -> str:
    text = re.sub(r"`(.+?)`", r"<code>\1</code>", escape(described.get("description", "")))
    return "".join(f"<p>{paragraph}</p>" for paragraph in text.split("\n\n") if paragraph)


def _fields(schema: Json) -> str:
    required = schema.get("required", ())
    return _table([(name, name in required, each) for name, each in schema.get("properties", {}).items()]) or _type(
        schema
    )


def _table(rows: list[tuple[str, Any, Json]]) -> str:
    cells = "".join(
        f"<tr><th><code>{escape(name)}</code>{'*' if required else ''}<td>{_type(schema)}"
        + (f" = <code>{escape(json.dumps(schema['default']))}</code>" if schema.get("default") is not None else "")
        for name, required, schema in rows
    )
    return cells and f"<table>{cells}</table>"


def _type(schema: Json) -> str:
    if "$ref" in schema:
        name = escape(schema["$ref"].rpartition("/")[2])
        return f'<a href="#{name}">{name}</a>'
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        return escape(" | ".join(map(json.dumps, schema["enum"])))
    if schema.get("items"):
        return f"[{_type(schema['items'])}, …]"
    return escape(str(schema.get("format") or schema.get("type", "any")))
