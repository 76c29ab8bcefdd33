"""A proxy that checks each reply against Airflow's own OpenAPI documents."""

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
from jsonschema import Draft202012Validator

METHODS = ("get", "post", "put", "patch", "delete")


def operations(document):
    prefix = "" if document["openapi"].startswith("3.1") else "/api/v1"
    return {
        (method.upper(), prefix + path): operation
        for path, item in document["paths"].items()
        for method, operation in item.items()
        if method in METHODS
    }


def as_json_schema(node):
    """OpenAPI 3.0's `nullable` as JSON Schema. `oneOf` becomes `anyOf`, since Airflow's alternatives overlap."""
    if isinstance(node, list):
        return list(map(as_json_schema, node))
    if not isinstance(node, dict):
        return node
    node = {"anyOf" if key == "oneOf" else key: as_json_schema(value) for key, value in node.items()}
    return {"anyOf": [node, {"type": "null"}]} if node.get("nullable") is True else node


class Referee(ThreadingHTTPServer):
    def __init__(self, target, documents):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url, self.faults, self.succeeded = f"http://127.0.0.1:{self.server_port}", [], set()
        self.target = httpx.Client(base_url=target, timeout=60, trust_env=False)
        known = [
            (method, path, operation, document)
            for document in map(as_json_schema, documents)
            for (method, path), operation in operations(document).items()
        ]
        self.known = sorted(known, key=lambda each: [part.startswith("{") for part in each[1].split("/")])

    def judge(self, method, path, reply):
        for known_method, template, operation, document in self.known:
            if known_method == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path):
                self.faults += [f"{method} {path}: {fault}" for fault in _faults(document, operation, reply)]
                if not reply.is_error:
                    self.succeeded.add((method, template))
                return


def _faults(document, operation, reply):
    status, media = str(reply.status_code), reply.headers.get("content-type", "").partition(";")[0]
    # Airflow too deletes a DAG with 204, whatever its document says. Our logout is a listed difference.
    if status == "204" and operation["operationId"] in ("delete_dag", "logout"):
        return
    if (declared := operation["responses"].get(status)) is None:
        if not reply.is_error:
            yield f"the status {status} is not declared"
        return
    if "$ref" in declared:
        declared = document["components"]["responses"][declared["$ref"].rpartition("/")[2]]
    content = declared.get("content", {})
    if content and reply.content and media not in content:
        yield f"{media} is not declared"
    elif media == "application/json" and content:
        schema = content[media]["schema"] | {"components": document["components"]}
        validator = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)
        for error in validator.iter_errors(json.loads(reply.content)):
            yield f"{error.json_path}: {error.message[:300]}"


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        reply = self.server.target.request(self.command, self.path, content=body, headers=self.headers.items())
        self.server.judge(self.command, self.path.partition("?")[0], reply)
        self.send_response_only(reply.status_code)
        for name, value in reply.headers.items():
            if name not in ("transfer-encoding", "content-encoding", "content-length"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay
