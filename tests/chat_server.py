"""An OpenAI-compatible server on loopback whose answers a test decides."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def completion(text, finish_reason="stop", **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    return 200, {"object": "chat.completion", "choices": [choice]}


@contextmanager
def chat_server(answer):
    """`answer(request body)` gives a text, or a status, a JSON value and any headers. Yields `url` and `requests`."""
    requests, headers = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(body)
            headers.append(self.headers)
            result = answer(body)
            status, value, *more = completion(result) if isinstance(result, str) else result
            self.send_response(status)
            for name, text in {"Content-Type": "application/json", "retry-after-ms": "1", **dict(*more)}.items():
                self.send_header(name, text)
            self.end_headers()
            self.wfile.write(json.dumps(value).encode())

        def handle(self):
            with suppress(ConnectionError):  # the client may have given up
                super().handle()

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/v1", requests=requests, headers=headers)
        finally:
            server.shutdown()
