"""A JSON webhook on loopback, for Apprise to deliver to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "hook-secret"


class Webhook(ThreadingHTTPServer):
    """Serves within a `with` block. While `broken`, what it is sent goes to `refused`, not `messages`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://127.0.0.1:{self.server_address[1]}/{SECRET}"
        self.broken = False
        self.messages, self.refused = [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))["message"]
        broken = self.server.broken
        (self.server.refused if broken else self.server.messages).append(message)
        self.send_response(500 if broken else 200)
        self.send_header("content-length", "0")
        self.end_headers()
