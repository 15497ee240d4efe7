"""Debian's nginx, as the peer that serves files."""

import contextlib
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.setup import installed
from support import Failure

CONFIGURATION = """
daemon off; pid {work}/pid; error_log stderr; worker_processes auto; {user}
events {{}}
http {{
  access_log off; keepalive_requests 100000000; sendfile on; tcp_nopush on;
  client_body_temp_path {work}; proxy_temp_path {work}; fastcgi_temp_path {work};
  uwsgi_temp_path {work}; scgi_temp_path {work};
  server {{ listen 127.0.0.1:{port}; root {root}; }}
}}
"""


@contextlib.contextmanager
def serve(root: Path) -> Iterator[str]:
    """Gives the URL, which is on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    user = "user root;" if os.geteuid() == 0 else ""
    with tempfile.TemporaryDirectory() as work:
        settings = Path(work, "nginx.conf")
        settings.write_text(CONFIGURATION.format(work=work, port=port, user=user, root=root))
        with subprocess.Popen([installed("nginx"), "-e", "stderr", "-c", settings]) as nginx:
            try:
                while not Path(work, "pid").exists():
                    if nginx.poll() is not None:
                        raise Failure("nginx did not start")
                    time.sleep(0.01)
                yield f"http://127.0.0.1:{port}"
            finally:
                nginx.terminate()
