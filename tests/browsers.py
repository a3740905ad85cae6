"""Headless Chromium and Firefox, as the system has them, behind one small interface. Selenium drives both."""

import shutil

import numpy as np
import pytest

webdriver = pytest.importorskip("selenium.webdriver")


def installed(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]} on PATH")


class Browser:
    """Both have their back/forward cache turned off, so that Back loads a page anew and restores its inputs."""

    def __init__(self, driver):
        self.driver, self.run, self.errors = driver, driver.execute_script, []
        driver.command_executor.client_config.websocket_interval = 0.005  # how often it looks for an answer
        driver.script.add_javascript_error_handler(lambda error: self.errors.append(error.text))

    def quit(self):
        """The browser goes first: `driver.quit` can wait ten seconds for its own socket to close."""
        self.driver.execute("quit")
        self.driver.service.stop()

    def open(self, path, width=1280, height=720):
        tab, size = self.driver.current_window_handle, {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=tab, viewport=size)
        self.driver.get(path.as_uri())

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def each(self, selector, expression):
        """A JavaScript expression's value for each matching element `x`."""
        return self.run(
            f"return [...document.querySelectorAll(arguments[0])].map(x => {expression})", selector
        )

    def texts(self, selector):
        return self.each(selector, "x.textContent")

    def boxes(self, selector):
        """[N, 2, 2]: the top left and bottom right corners, in the window."""
        boxes = self.each(selector, "x.getBoundingClientRect().toJSON()")
        return np.array([[[box["left"], box["top"]], [box["right"], box["bottom"]]] for box in boxes])

    def centre(self, selector):
        return self.boxes(selector)[0].mean(axis=0)

    def click(self, selector):
        self.run("arguments[0].click()", self.find(selector))

    def enter(self, selector, value):
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.run(script, self.find(selector), value)

    def wait_for(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        WebDriverWait(self.driver, 10, 0.02).until(lambda _: self.run(f"return {condition}"))

    def drag(self, start, end, pointer="mouse"):
        from selenium.webdriver.common.actions.action_builder import ActionBuilder, PointerInput

        actions = ActionBuilder(self.driver, mouse=PointerInput(pointer, pointer), duration=0)
        first, *rest = steps(start, end)
        actions.pointer_action.move_to_location(*first).pointer_down()
        for point in rest:
            actions.pointer_action.move_to_location(*point)
        actions.pointer_action.pause(0.1).pointer_up()  # a finger that rests first does not fling the page
        actions.perform()

    def swipe(self, start, end):
        self.drag(start, end, "touch")


def steps(start, end):
    return np.linspace(start, end, 4).round().astype(int).tolist()


class Chromium(Browser):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location, options.enable_bidi = installed("chromium", "chromium-browser"), True
        for flag in [
            "headless",
            "no-sandbox",
            "disable-gpu",
            "disable-back-forward-cache",
            "disable-component-update",
        ]:
            options.add_argument(f"--{flag}")
        super().__init__(webdriver.Chrome(options, webdriver.ChromeService(installed("chromedriver"))))

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


class Firefox(Browser):
    """WebDriver's touches never scroll Firefox, and it has no command for dark mode. Firefox's own window has both."""

    def __init__(self):
        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = installed("firefox-esr", "firefox"), True
        options.add_argument("-headless")
        options.set_preference("dom.w3c_touch_events.enabled", 1)
        options.set_preference("apz.fling_min_velocity_threshold", "1000")  # the page stops with the finger
        options.set_preference("browser.sessionhistory.max_total_viewers", 0)
        service = webdriver.FirefoxService(installed("geckodriver"), service_args=["--allow-system-access"])
        super().__init__(webdriver.Firefox(options, service))

    def prefer(self, scheme):
        with self.driver.context("chrome"):
            setting = "layout.css.prefers-color-scheme.content-override"
            self.run("Services.prefs.setIntPref(...arguments)", setting, ["dark", "light"].index(scheme))

    def swipe(self, start, end):
        corner = np.array(self.run("return [mozInnerScreenX, mozInnerScreenY]"))
        points, contact, lift = steps(corner + start, corner + end), 2, 4
        script = "const [state, x, y, done] = arguments; windowUtils.sendNativeTouchPoint(0, state, x, y, 1, 90, done)"
        with self.driver.context("chrome"):
            for state, point in [*((contact, point) for point in points), (lift, points[-1])]:
                self.driver.execute_async_script(script, state, *point)
