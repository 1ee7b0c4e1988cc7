"""A real nginx in front of a server, on a free port of loopback."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from support.ports import reserve_address
from support.server import DEADLINE_S, wait_until

TEMPORARY = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]


class Nginx:
    """`with Nginx(server.url, "proxy_set_header Host $http_host") as proxy: proxy.url`

    With no directives it is a plain `proxy_pass`. `tls` is a folder of `make_certificates`.
    """

    def __init__(self, upstream, *directives, tls=None):
        self.directives = [f"proxy_pass {upstream}", *directives]
        self.tls = tls

    def __enter__(self):
        program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
        assert program, "nginx is not installed"
        self.folder = tempfile.TemporaryDirectory()
        folder = Path(self.folder.name)
        address = reserve_address()
        (folder / "nginx.conf").write_text(self.configuration(address))
        self.process = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf"])
        wait_until(lambda: (folder / "nginx.pid").exists() or self.process.poll() is not None)
        self.url = f"{'https' if self.tls else 'http'}://{address}"
        assert self.process.poll() is None, "nginx did not start"
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait(DEADLINE_S)
        self.folder.cleanup()

    def configuration(self, address):
        server = [f"listen {address}"]
        if self.tls:
            server = [
                f"listen {address} ssl",
                f"ssl_certificate {self.tls}/server-chain.pem",
                f"ssl_certificate_key {self.tls}/server.key",
            ]
        server += ["access_log off", *(f"{name}_temp_path {name}" for name in TEMPORARY)]
        location = "; ".join(self.directives)
        return f"""
            daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
            http {{ server {{ {"; ".join(server)}; location / {{ {location}; }} }} }}
        """
