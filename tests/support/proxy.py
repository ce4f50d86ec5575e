"""A loopback proxy in front of a service, which spoils the answers that a test picks."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        request = f"{self.command} {self.path.partition('?')[0]}"
        self.server.seen.append(request)
        faults = next((faults for end, faults in self.server.faults.items() if request.endswith(end)), [])
        fault = faults.pop(0) if faults else None
        if isinstance(fault, tuple):  # refuses and hangs up, with the body unread
            return self.answer(*fault)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        response = httpx.request(
            self.command, self.server.target + self.path, content=body, headers=headers, timeout=60, trust_env=False
        )
        if callable(fault):
            fault()
        elif fault != "drop":
            self.answer(response.status_code, {}, response.content, is_cut=fault == "cut")

    do_GET = do_POST = do_DELETE = relay

    def answer(self, status, headers, body=b"", is_cut=False):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if is_cut else body)

    def log_message(self, *_):
        pass


@contextmanager
def proxy_to(target, faults):
    """`faults` maps the end of a request, such as "POST /jobs", to what happens to it each time: "drop" loses the
    service's answer, "cut" sends half, a function is called in its place, and (status, headers, body) is a refusal."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.target, server.faults, server.seen = target, faults, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
