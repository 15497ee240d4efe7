"""Headless Chromium drives the dashboard of a live kilnd."""

import importlib.util
import os
import shutil
import sys
import unittest
from urllib.parse import urlencode, urlsplit

from farm import MARKUP, SKIPPED, Farm, eventually, main

if not importlib.util.find_spec("selenium"):
    print(f"skipped, as {sys.executable} lacks selenium")
    sys.exit(SKIPPED)

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

browser: webdriver.Chrome


def start_browser() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--disable-dev-shm-usage",
        "--window-size=1360,900",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def setUpModule():
    global browser
    browser = start_browser()
    unittest.addModuleCleanup(browser.quit)


def find(selector: str):
    return eventually(lambda: browser.find_elements(By.CSS_SELECTOR, selector), selector)[0]


def texts(selector: str) -> list[str]:
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText.trim())", selector
    )


def rows(card: str) -> list[list[str]]:
    return browser.execute_script(
        "return [...document.querySelectorAll(`[aria-label='${arguments[0]}'] tbody tr`)]"
        ".map(row => [...row.cells].map(cell => cell.innerText.trim()))",
        card,
    )


def wait_for(words: str, selector: str = "main"):
    eventually(lambda: any(words in text for text in texts(selector)), f"{words!r} in {selector}")


def click(name: str):
    eventually(lambda: browser.find_elements(By.LINK_TEXT, name), name)[0].click()


class PageTest(unittest.TestCase):
    farm: Farm

    def open(self, page: str = "", **parameters: str):
        browser.get(f"{self.farm.url}/#/{page}?{urlencode(parameters)}")
        eventually(
            lambda: browser.execute_script(
                "return !!document.querySelector('main:not([aria-busy]) > :not(noscript)')"
            ),
            "the page",
        )

    def tearDown(self):
        # An exception, or anything that the page's policy has blocked. Refusals are "network".
        self.assertEqual(
            [entry for entry in browser.get_log("browser") if entry["source"] != "network"], []
        )
        loaded = browser.execute_script(
            "return performance.getEntriesByType('resource').map(r => r.name)"
        )
        self.assertEqual({urlsplit(url).netloc for url in loaded}, {urlsplit(self.farm.url).netloc})


class Populated(PageTest):
    @classmethod
    def setUpClass(cls):
        cls.farm = Farm(cls.addClassCleanup).start().populate()
        cls.farm.kiln(
            "publish",
            MARKUP,
            "game",
            "--target",
            "mali-g57",
            "--allow-failures",
            "--channel",
            MARKUP,
            "--title",
            MARKUP,
        )

    def test_hit_rates_and_reasons(self):
        self.open()
        self.assertEqual(texts(".tile .value")[0], "40%")
        self.assertEqual(
            [row[:4] for row in rows("By title") if row[0] == "racer"], [["racer", "", "40%", "5"]]
        )
        self.assertEqual(rows("By target")[0][:3], ["mali-g610", "40%", "5"])
        self.assertEqual(rows("By driver")[0][:3], ["Kiln Mali", "40%", "5"])
        click("racer")
        wait_for("constant 0: asked for 7")
        self.assertCountEqual(
            [row[:2] for row in rows("Why devices miss")],
            [
                [reason, "33.3%"]
                for reason in ["Other constants", "Not in the release", "Unknown shader"]
            ],
        )
        click("7d")
        find("#controls a[aria-current][href*='7d']")
        find("main:not([aria-busy]) [aria-label='Lookups over time']").send_keys(Keys.LEFT)
        self.assertRegex(texts("#tip")[0], r"Hits\s+\d\s+Misses\s+\d")

    def test_reach_and_failures_of_releases(self):
        self.open("releases", title="racer")
        self.assertEqual(
            [" ".join(text.split()) for text in texts(".card-head .reach")],
            ["33.3% 1 of 3", "66.7% 2 of 3"],
        )
        self.assertEqual(rows("Channels")[0][:3], ["stable", "1.1", "2"])
        find("a.bad").click()
        wait_for("cut.spv")
        self.assertEqual([row[1] for row in rows("Costliest shaders")], ["invalid"])
        click("Failures")
        wait_for("truncated or corrupt", "[aria-label='Latest failures']")

    def test_filtering_from_a_later_page_keeps_the_keyboard(self):
        self.open("shaders", title="racer", offset="1")
        wait_for("2–", ".pager")
        find(".filters input").send_keys("h")
        wait_for("1–", ".pager")
        self.assertEqual(browser.switch_to.active_element, find(".filters input"))
        # The page keeps what is being typed, even into the next test.
        find(".filters input").send_keys(Keys.TAB)

    def test_from_the_costliest_shader_to_a_link_that_compares_its_code(self):
        self.open("shaders", title="racer")
        self.assertIn("heavy.spv", rows("Costliest shaders")[0][0])
        find(".filters input").send_keys("HEAVY")
        eventually(lambda: len(rows("Costliest shaders")) == 1, "the filter")
        click("heavy.spv")
        wait_for("intel-tgl", "[aria-label='Across targets']")
        Select(find("[aria-label=Code] select")).select_by_index(1)
        find(".pane + .pane")
        for view in ["Disassembly", "IR"]:
            click(view)
            code = [
                self.farm.kiln(
                    "inspect", "game/heavy.spv", "--target", target, f"--{view.lower()}"
                ).strip()
                for target in ["mali-g610", "intel-tgl"]
            ]
            eventually(lambda: texts("pre.code") == code, view)
        link = browser.current_url
        browser.get("about:blank")
        browser.get(link)
        eventually(lambda: texts("pre.code") == code, "the same code from the link")

    def test_search_by_keyboard(self):
        self.open("title", title="racer")
        for words, name, module in [
            ("spv light", "light.spv", self.farm.light),
            (self.farm.heavy[:8], "heavy.spv", self.farm.heavy),
        ]:
            webdriver.ActionChains(browser).send_keys("/" + words).perform()
            wait_for(name, "#matches [aria-selected=true]")
            find("#search").send_keys(Keys.ENTER)
            wait_for(module)
        find("#search").send_keys("no such thing")
        wait_for("Nothing matches", "#matches")
        find("#search").send_keys(Keys.ESCAPE)

    def test_names_with_markup_stay_text(self):
        def check(selector: str):
            wait_for(MARKUP, selector)
            self.assertEqual(
                len(browser.find_elements(By.CSS_SELECTOR, "img, [onerror]")), 1, "only the logo"
            )
            self.assertNotEqual(browser.title, "run")

        self.open()
        check("td")
        click(MARKUP)
        check("h1")
        click("Releases")
        check(".badge")
        click("Shaders")
        check("[aria-label='Costliest shaders'] td")
        click(f"{MARKUP}.spv")
        check(".subject")
        self.assertIn(MARKUP, browser.title)
        find("#search").send_keys("onerror")
        check("#matches")
        find("#search").send_keys(Keys.ESCAPE)
        self.open("shaders", title=MARKUP, q="nothing")
        check("[aria-label='Slowest to compile'] td")
        self.open("shaders", title="racer", release=MARKUP)
        check(".empty")

    def test_every_page_fits_a_phone(self):
        browser.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            {"width": 380, "height": 800, "deviceScaleFactor": 1, "mobile": False},
        )
        self.addCleanup(browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})
        for page in ["", "service", "title", "releases", "shaders", "shader", "failures"]:
            self.open(page, title=MARKUP, module=self.farm.marked)
            self.assertNotIn("Cannot show", texts("main")[0])
            self.assertLessEqual(
                browser.execute_script("return document.documentElement.scrollWidth"), 380, page
            )


class Fresh(PageTest):
    def test_an_empty_page_says_what_to_do_and_then_follows_the_daemon(self):
        self.farm = Farm(self.addCleanup).start()
        self.open("releases", title="it's mine")
        wait_for("kiln publish 1.0 shaders/ --title 'it'\\''s mine'")
        self.open()
        wait_for("Nothing has been compiled yet")
        self.farm.shader("game/light.spv", 1)
        self.farm.kiln("compile", "game", "--target", "mali-g610", "--title", "racer")
        wait_for("1 compiled of 1 results")
        click("Service")
        wait_for("1 compile in the last 1h")
        self.assertIn("Kiln/Compile", [row[0] for row in rows("Latency of calls")])
        self.assertTrue(find("[role=img][aria-label=Results] .bars.plain").get_attribute("d"))

        self.farm.stop()
        find("#live").click()
        find("#live").click()
        wait_for("the daemon does not answer", "#trouble")
        wait_for("1 compile in the last 1h")

    def test_a_token_shows_only_its_titles(self):
        self.farm = Farm(self.addCleanup).start()
        self.farm.shader("game/light.spv", 1)
        for title in ["mine", "theirs"]:
            self.farm.kiln("compile", "game", "--target", "mali-g610", "--title", title)
        self.farm.kiln(
            "token", "create", "viewer", "--role", "read", "--for", "mine", "--out", "viewer"
        )
        token = (self.farm.work / "viewer/token").read_text().strip()
        self.farm.stop()
        self.farm.flags = ["--require-tokens"]
        self.farm.start()

        self.open()
        find("[name=token]").send_keys("wrong" + Keys.ENTER)
        find("form [role=alert]")
        find("[name=token]").clear()
        find("[name=token]").send_keys(token + Keys.ENTER)
        self.assertEqual(
            [row[0] for row in eventually(lambda: rows("By title"), "the titles")], ["mine"]
        )
        self.assertNotIn(token, browser.current_url)
        for page in ["title", "service"]:
            self.open(page, title="theirs")
            wait_for("Your token cannot see this")
        find("#sign-out").click()
        wait_for("Sign in", "h1")


if __name__ == "__main__":
    main("glslangValidator", "chromium", "chromedriver")
