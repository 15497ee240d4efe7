"""A real Prometheus scrapes a secured kilnd, with the files of deploy/monitoring."""

import json
import re
import shutil
import socket
import subprocess
import unittest
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from farm import MARKUP, ROOT, Farm, eventually, fetch, main

MONITORING = ROOT / "deploy/monitoring"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


class Scraping(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.farm = farm = Farm(cls.addClassCleanup).start().populate()
        farm.kiln("secure", "access", "--host", "127.0.0.1")
        farm.stop()
        farm.flags = ["--access-dir", farm.work / "access/server"]
        farm.address = f"127.0.0.1:{free_port()}"
        farm.environment = {"KILN_CREDENTIALS": str(farm.work / "access/admin")}
        farm.start()

        cls.folder = folder = farm.work / "prometheus"
        shutil.copytree(MONITORING, folder)
        farm.kiln(
            "token",
            "create",
            "prometheus",
            "--role",
            "read",
            "--all-titles",
            "--out",
            folder / "kiln",
        )
        farm.kiln("compile", "game", "--target", "mali-g610", "--title", MARKUP, fails=True)
        farm.kiln("compile", "game/light.spv", "--target", "mali-g610", "--title", MARKUP)
        farm.look_up("first", "racer", "game/light.spv", hits=True)
        farm.look_up("first", "racer", "other/unknown.spv", hits=False)
        farm.sync("first", "racer")

        config = folder / "prometheus.yml"
        config.write_text(
            config.read_text()
            .replace("localhost:7001", urlsplit(farm.url).netloc)
            .replace("15s", "200ms")
        )
        cls.listen = f"127.0.0.1:{free_port()}"
        log = folder / "log"
        with log.open("w") as errors:
            prometheus = subprocess.Popen(
                [
                    "prometheus",
                    f"--config.file={config}",
                    f"--storage.tsdb.path={folder}/data",
                    f"--web.listen-address={cls.listen}",
                ],
                stderr=errors,
            )
        cls.addClassCleanup(prometheus.wait)
        cls.addClassCleanup(prometheus.kill)
        eventually(lambda: "ready to receive" in log.read_text(), "Prometheus")
        eventually(
            lambda: cls.query(
                "count_over_time(kiln_device_misses_total[1m]) > 1 and on () kiln_devices"
            ),
            "two scrapes",
        )

    @classmethod
    def query(cls, expression: str) -> list[dict]:
        answer = fetch(f"http://{cls.listen}/api/v1/query?{urlencode({'query': expression})}")
        assert answer.status == 200, f"{expression}: {answer.text}"
        return json.loads(answer.text)["data"]["result"]

    def promtool(self, *arguments: str | Path, given: str = ""):
        done = subprocess.run(["promtool", *arguments], input=given, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_prometheus_has_what_happened(self):
        title = f"title={json.dumps(MARKUP)}"
        for expression, value in [
            ('up{job="kiln"}', 1),
            ("kiln_ready", 1),
            ("kiln_workers", 2),
            ("kiln_store_limit_bytes", 20e9),
            (f'kiln_results_total{{{title}, outcome="compiled"}}', 3),
            (f'kiln_results_total{{{title}, outcome="cached"}}', 1),
            (f'kiln_results_total{{{title}, outcome="invalid"}}', 1),
            ('kiln_compiles_total{outcome="compiled"}', 3),
            ('kiln_compile_duration_seconds_count{target="mali-g610"}', 4),
            ('kiln_calls_total{method="Access/CreateToken", code="ok"}', 1),
            ('kiln_device_lookups_total{title="racer", driver="Kiln Mali", result="hit"}', 1),
            ('kiln_device_misses_total{title="racer", reason="unknown_module"}', 1),
            ('kiln_devices{title="racer", state="behind"}', 2),
        ]:
            with self.subTest(expression):
                self.assertEqual(
                    [float(one["value"][1]) for one in self.query(expression)], [value]
                )

    def test_promtool_accepts_the_metrics_the_configuration_and_the_rules(self):
        token = (self.folder / "kiln/token").read_text().strip()
        metrics = fetch(
            self.farm.url + "/metrics",
            headers={"Authorization": f"Bearer {token}"},
            authority=self.folder / "kiln/ca.crt",
        )
        self.assertIn("kiln_build_info", metrics.text)
        self.promtool("check", "metrics", given=metrics.text)
        self.promtool("check", "config", self.folder / "prometheus.yml")
        self.promtool("test", "rules", Path(__file__).with_name("alerts_test.yml"))

    def test_every_panel_of_grafana_has_data(self):
        panels = json.loads((MONITORING / "grafana.json").read_text())["panels"]
        expressions = [target["expr"] for panel in panels for target in panel["targets"]]
        self.assertGreater(len(expressions), 20)
        for expression in expressions:
            with self.subTest(expression):
                self.assertTrue(
                    self.query(re.sub(r"\$__\w+", "1m", expression.replace("$title", ".*")))
                )

    def test_the_alerts_and_the_manual_name_the_metrics_that_exist(self):
        def named_in(path: Path) -> set[str]:
            return {
                re.sub("_(bucket|count)$", "", name)
                for name in re.findall(r"\bkiln_\w+", path.read_text())
            }

        scraped = {
            re.sub("_(bucket|count|sum)$", "", one["metric"]["__name__"])
            for one in self.query('{__name__=~"kiln_.*"}')
        }
        self.assertLessEqual(named_in(MONITORING / "alerts.yml"), scraped)
        self.assertEqual(named_in(ROOT / "docs/operator/monitoring.md"), scraped)


if __name__ == "__main__":
    main("glslangValidator", "prometheus", "promtool")
