"""Debian's Prometheus on loopback."""

import json
import urllib.error
import urllib.parse
import urllib.request

from harness import PATIENCE, wait_until
from real_tools import free_ports


def metrics_address(server):
    return urllib.parse.urlsplit(server.log("^serving metrics$")[0]["url"]).netloc


class Prometheus:
    def __init__(self, daemons, config):
        self.address = f"127.0.0.1:{free_ports(1)[0]}"
        flags = [f"--config.file={config}", f"--storage.tsdb.path={daemons.folder}/metrics"]
        daemons.start("prometheus", *flags, f"--web.listen-address={self.address}")
        wait_until(self._is_ready)

    def get(self, path, **parameters):
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=PATIENCE) as page:
            return json.load(page)["data"]

    def values(self, query):
        return [float(sample["value"][1]) for sample in self.get("query", query=query)["result"]]

    def _is_ready(self):
        try:
            return self.values("vector(1)")
        except urllib.error.URLError:
            return False
