"""A synthetic ticket router behind HTTP, standing in for your service. Usage: python server.py [PORT]"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

QUEUES = {"invoice": "billing", "charged": "billing", "refund": "billing", "password": "account", "sign in": "account"}
QUEUES |= {"email address": "account", "parcel": "delivery", "courier": "delivery", "tracking": "delivery"}


class Router(BaseHTTPRequestHandler):
    def do_POST(self):
        text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"].lower()
        queue = next((queue for word, queue in QUEUES.items() if word in text), "general")
        body = json.dumps({"result": {"queue": queue}, "usage": {"input_tokens": len(text.split())}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


if __name__ == "__main__":
    server = Server(("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 8765), Router)
    print(f"Listening on http://127.0.0.1:{server.server_port}/route", flush=True)
    server.serve_forever()
