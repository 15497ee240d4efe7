"""What kilnd records, and how it answers over HTTP. tests/access has who may ask."""

import json
import subprocess
import unittest
from urllib.parse import urlsplit

from farm import MARKUP, ROOT, Farm, eventually, fetch, main


def totals(lines: list[dict], field: str) -> dict[str, int]:
    return {line["label"]: sum(line[field]) for line in lines}


class Populated(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.farm = Farm(cls.addClassCleanup).start().populate()

    def check_what_devices_reported(self):
        for span in ["10m", "1h", "24h", "7d"]:
            title = self.farm.api("title", title="racer", range=span)
            self.assertEqual(totals(title["devices"], "hits"), {"mali-g610": 2})
            self.assertEqual(totals(title["devices"], "misses"), {"mali-g610": 3})
            self.assertEqual(
                totals(title["reasons"], "misses"),
                {"constants": 1, "not_in_release": 1, "unknown_module": 1},
            )
        releases = self.farm.api("releases", title="racer")
        self.assertEqual(
            [(one["name"], one["devices"]) for one in releases["releases"]],
            [("1.1", 1), ("1.0", 2)],
        )
        self.assertEqual(
            releases["channels"], [{"name": "stable", "release": "1.1", "current": 1, "behind": 2}]
        )

    def test_what_devices_reported_outlasts_a_restart(self):
        self.check_what_devices_reported()
        # Nothing reads this one before the daemon stops.
        self.farm.kiln("compile", "game/light.spv", "--target", "mali-g57", "--title", "late")
        self.farm.stop()
        self.farm.start()
        self.check_what_devices_reported()
        self.assertEqual(
            totals(self.farm.api("title", title="late")["farm"], "misses"), {"mali-g57": 1}
        )
        eventually(
            lambda: 'kiln_devices{state="behind",title="racer"} 2'
            in self.farm.get("/metrics").text,
            "the devices among the metrics",
        )

    def test_a_miss_names_its_difference(self):
        misses = {miss["cause"]: miss for miss in self.farm.api("title", title="racer")["misses"]}
        self.assertEqual(misses["constants"]["module"], self.farm.light)
        self.assertEqual(misses["constants"]["label"], "light.spv")
        self.assertRegex(
            misses["constants"]["message"], "constant 0: asked for 7, the release has 2"
        )
        self.assertEqual(misses["unknown_module"]["module"], self.farm.unknown)

    def test_figures_and_code_are_those_that_kiln_prints(self):
        ranked = self.farm.api("shaders", title="racer", target="intel-tgl", sort="instructions")
        self.assertEqual(
            [shader["module"] for shader in ranked["shaders"]],
            [self.farm.heavy, self.farm.marked, self.farm.light],
        )
        subject = ["game/heavy.spv", "--target", "intel-tgl", "--title", "racer"]
        printed = json.loads(self.farm.kiln("fetch", *subject, "--json", "--out", "fetched"))
        results = self.farm.api("shader", title="racer", module=self.farm.heavy)["results"]
        result = next(one for one in results if one["key"] == printed["key"])
        for figure in ["instructions", "registers", "spills", "code_bytes", "simd_width"]:
            self.assertEqual(result["figures"][figure], printed["stats"][figure])
        for view in ["ir", "disassembly", "interface"]:
            code = self.farm.api(
                "code", title="racer", module=self.farm.heavy, key=result["key"], view=view
            )
            self.assertEqual(code["text"], self.farm.kiln("inspect", *subject, f"--{view}"))

    def test_code_has_the_constants_of_its_result(self):
        def find():
            results = self.farm.api("shader", title="racer", module=self.farm.light)["results"]
            return [one["key"] for one in results if one["variant"] == ["constant 0 = 7"]]

        key = eventually(find, "the compile that the miss started")[0]
        code = self.farm.api("code", title="racer", module=self.farm.light, key=key, view="ir")
        self.assertEqual(
            code["text"],
            self.farm.kiln(
                "inspect", "game/light.spv", "--target", "mali-g610", "--spec", "0=7", "--ir"
            ),
        )

    def test_a_digest_shows_nothing_under_another_title(self):
        key = self.farm.api("shader", title="racer", module=self.farm.heavy)["results"][0]["key"]
        shader = self.farm.api("shader", title="other", module=self.farm.heavy)
        self.assertEqual((shader["bytes"], shader["results"], shader["labels"]), (None, [], []))
        code = self.farm.get("/api/code", title="other", module=self.farm.heavy, key=key, view="ir")
        self.assertEqual(code.status, 404)

    def test_showing_code_counts_against_the_quota(self):
        limit = ["--role", "read", "--for", "racer", "--compile-quota", "1"]
        self.farm.kiln("token", "create", "viewer", *limit, "--out", "viewer")
        token = (self.farm.work / "viewer/token").read_text().strip()
        key = self.farm.api("shader", title="racer", module=self.farm.heavy)["results"][0]["key"]
        url = f"{self.farm.url}/api/code?title=racer&module={self.farm.heavy}&key={key}&view=ir"
        answers = [fetch(url, headers={"Authorization": f"Bearer {token}"}) for _ in range(2)]
        self.assertEqual([answer.status for answer in answers], [200, 429])

    def test_bad_requests_are_told_why(self):
        racer = {"title": "racer"}
        for path, parameters, status, words in [
            ("/nowhere", {}, 404, "nothing at this path"),
            ("/assets/../../etc/passwd", {}, 404, "nothing at this path"),
            ("/api/titles", {"range": "1y"}, 400, "10m, 1h, 24h, 7d"),
            ("/api/title", {"title": "t" * 129}, 400, "128 bytes"),
            ("/api/shaders", racer | {"release": "9"}, 404, "no release '9'"),
            ("/api/shaders", racer | {"release": b"\xff"}, 404, "no release '\ufffd'"),
            ("/api/shaders", racer | {"target": "z80"}, 404, "not built for"),
            ("/api/shaders", racer | {"sort": "size"}, 400, "`sort`"),
            ("/api/shaders", racer | {"offset": "-1"}, 400, "`offset`"),
            ("/api/shader", racer | {"module": "xyz"}, 400, "module"),
            (
                "/api/code",
                racer | {"module": self.farm.light, "key": "0" * 64, "view": "x"},
                400,
                "`view`",
            ),
        ]:
            with self.subTest(path=path, parameters=parameters):
                answer = self.farm.get(path, **parameters)
                self.assertEqual(answer.status, status)
                self.assertIn(words, json.loads(answer.text)["error"])
        self.assertEqual(fetch(self.farm.url + "/api/titles", "DELETE").status, 405)
        ranged = fetch(self.farm.url + "/healthz", headers={"Range": "bytes=900-999,5-7"})
        self.assertEqual((ranged.status, ranged.text), (200, "ok\n"))


class Running(unittest.TestCase):
    def test_the_other_reasons_to_miss(self):
        farm = Farm(self.addCleanup).start()
        farm.shader("game/light.spv", 1)
        farm.shader("other/debug.spv", 1, "-g0")
        farm.shader("other/renamed.spv", 2, "-e", "start", "--source-entrypoint", "main")
        subprocess.run(
            [
                "glslangValidator",
                "-V",
                "--quiet",
                ROOT / "examples/shaders/sphere.tese",
                "-o",
                farm.work / "game/tessellation.spv",
            ],
            check=True,
        )
        farm.kiln("compile", "other", "--target", "mali-g610")
        farm.kiln(
            "publish",
            "1.0",
            "game",
            "--target",
            "mali-g610",
            "--allow-failures",
            "--channel",
            "stable",
        )
        farm.trust("device")
        farm.look_up("device", "default", "game/light.spv", hits=False)
        farm.sync("device", "default")
        for path in [
            "other/debug.spv",
            "other/renamed.spv",
            "game/tessellation.spv",
            "game/tessellation.spv",
        ]:
            farm.look_up("device", "default", path, hits=False)
        farm.sync("device", "default")

        def reasons():
            found = totals(farm.api("title")["reasons"], "misses")
            return sum(found.values()) == 5 and found

        self.assertEqual(
            eventually(reasons, "the reasons"),
            {"no_release": 1, "debug_text": 1, "entry_point": 1, "failed": 2},
        )

    def test_it_is_alive_but_not_ready_while_it_drains(self):
        farm = Farm(self.addCleanup, "--drain-time", "90").start()
        self.assertEqual(farm.get("/readyz").status, 200)
        # Clang takes this long enough to be caught at it.
        (farm.work / "slow.cl").write_text(
            "#define A0 1\n"
            + "".join(f"#define A{n + 1} (A{n} + A{n})\n" for n in range(40))
            + "#if A40\n#endif\n"
        )
        client = subprocess.Popen(
            [
                farm.command()[0].with_name("kiln"),
                "compile",
                farm.work / "slow.cl",
                "--target",
                "opencl-x86-64-v3",
                "--server",
                farm.address,
            ]
        )
        try:
            eventually(lambda: farm.api("service")["running"] == 1, "a busy worker")
            farm.process.terminate()
            eventually(lambda: farm.get("/readyz").text == "draining\n", "the draining")
            self.assertEqual((farm.get("/readyz").status, farm.get("/healthz").status), (503, 200))
            self.assertIn("\nkiln_ready 0", farm.get("/metrics").text)
        finally:
            client.kill()
            client.wait()
        self.assertEqual(farm.process.wait(), 0)

    def test_a_tls_port_hangs_up_on_a_long_request(self):
        farm = Farm(self.addCleanup, "--access-dir")
        farm.kiln("secure", "access", "--host", "127.0.0.1")
        farm.flags.append(farm.work / "access/server")
        farm.start()

        def ask(headers: int):
            padding = {f"X-{number}": "x" * 4000 for number in range(headers)}
            authority = farm.work / "access/admin/ca.crt"
            return fetch(farm.url + "/healthz", headers=padding, authority=authority)

        self.assertRaises(OSError, ask, 60)
        self.assertEqual(ask(20).status, 200)

    def test_each_line_of_the_log_is_json(self):
        farm = Farm(self.addCleanup, "--log-format", "json")
        farm.address = f'unix:{farm.work}/"\n\\'
        farm.start().stop()
        lines = [json.loads(line) for line in farm.log().splitlines()]
        self.assertTrue(
            any(f"listening on {farm.address}" in line["message"] for line in lines), lines
        )
        self.assertEqual((lines[-1]["level"], lines[-1]["message"]), ("info", "stopped"))
        self.assertRegex(lines[-1]["time"], r"^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}Z$")

    def test_a_port_in_use_and_a_socket_are_refused(self):
        taken = urlsplit(Farm(self.addCleanup).start().url).netloc
        for http, words in [(taken, "cannot listen for HTTP"), ("unix:/nowhere", "HOST:PORT")]:
            done = subprocess.run(
                Farm(self.addCleanup).command(http), capture_output=True, text=True, timeout=90
            )
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(words, done.stderr)

    def test_titles_past_the_limit_share_one_label(self):
        farm = Farm(self.addCleanup).start()
        farm.shader("game/light.spv", 1)
        for title in [MARKUP, *map(str, range(54))]:
            farm.kiln(
                "fetch",
                "game/light.spv",
                "--target",
                "mali-g610",
                "--title",
                title,
                "--out",
                "out",
                fails=True,
            )
        results = [
            line
            for line in farm.get("/metrics").text.splitlines()
            if line.startswith("kiln_results_total")
        ]
        self.assertEqual(len(results), 51)
        self.assertIn(
            'kiln_results_total{outcome="missing",target="mali-g610",title="(other)"} 5', results
        )


if __name__ == "__main__":
    main("glslangValidator")
