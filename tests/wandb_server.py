"""As much of a W&B server as a run needs, on loopback."""

import gzip
import json
import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

KEY = "0123456789" * 4
PROJECT = {"id": "p", "name": "swim", "entity": {"id": "e", "name": "team"}}
ANSWERS = {
    "viewer": {"id": "u", "entity": "team", "username": "user", "flags": "{}", "teams": {"edges": []}},
    "serverInfo": {"features": []},
    "createRunFiles": {"runID": "b", "uploadHeaders": [], "files": []},
    "upsertBucket": {"bucket": {"id": "b", "name": "run", "displayName": "run", "project": PROJECT}, "inserted": True},
}


@contextmanager
def wandb_server():
    """Takes `KEY` alone. Yields `url`, and `received` with each request's path and text."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            text = (gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body).decode()
            received.append((self.path, text))
            known = self.headers.get("Authorization") == f"Basic {b64encode(f'api:{KEY}'.encode()).decode()}"
            answer = {"data": {field: value for field, value in ANSWERS.items() if field in text}}
            self.send_response(200 if known else 401)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer if known else {"errors": [{"message": "unknown key"}]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", received=received)
        finally:
            server.shutdown()
