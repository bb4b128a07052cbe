"""A web server on loopback."""

import base64
import functools
import http.server
import threading
from contextlib import contextmanager


class Handler(http.server.SimpleHTTPRequestHandler):
    """Serves a folder. Its listings are a PEP 503 index, if the folders are named for projects."""

    def do_GET(self):
        self.server.requests.append(self.path)
        login = self.server.login
        if login and self.headers["Authorization"] != f"Basic {base64.b64encode(login).decode()}":
            self.send_error(401)
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def serve(folder, *, login=None, handler=Handler):
    bound = functools.partial(handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), bound) as server:
        server.login, server.requests = login, []
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()
