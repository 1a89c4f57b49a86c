"""Drives headless Chromium and Firefox with real input, through their own remote protocols."""

import base64
import itertools
import json
import os
import select
import shutil
import socket
import subprocess
import time
from pathlib import Path
from typing import Any, Optional

PATIENCE = 60  # seconds

# By name: Chromium's key code, and WebDriver's character.
KEYS = {
    "Tab": (9, "\ue004"),
    "Enter": (13, "\ue006"),
    "End": (35, "\ue010"),
    "ArrowLeft": (37, "\ue012"),
    "ArrowUp": (38, "\ue013"),
    "ArrowRight": (39, "\ue014"),
    "ArrowDown": (40, "\ue015"),
}


class Browser:
    """What both can do."""

    COMMANDS: tuple[str, ...] = ()
    process: "subprocess.Popen[bytes]"

    def __init__(self, profile: Path, dark: bool = False) -> None:
        """`profile` is a folder that does not exist yet."""
        raise NotImplementedError

    @classmethod
    def program(cls) -> Optional[str]:
        return next(filter(None, map(shutil.which, cls.COMMANDS)), None)

    def navigate(self, url: str) -> None:
        """This and refresh return once the page has loaded."""
        raise NotImplementedError

    def refresh(self) -> None:
        raise NotImplementedError

    def evaluate(self, expression: str) -> Any:
        raise NotImplementedError

    def mouse(self, x: int, y: int, click: bool) -> None:
        raise NotImplementedError

    def key(self, key: str) -> None:
        raise NotImplementedError

    def resize(self, width: int, height: int) -> None:
        raise NotImplementedError

    def screenshot(self) -> bytes:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def wait_for(self, expression: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not self.evaluate(f"Boolean({expression})"):
            if time.monotonic() > deadline:
                raise TimeoutError(expression)
            time.sleep(0.01)

    def open(self, url: str) -> None:
        """Loads it afresh, even where only the fragment differs from the last."""
        self.navigate("about:blank")
        self.navigate(url)
        self.watch()

    def watch(self) -> None:
        self.wait_for("location.protocol === 'file:' && document.readyState === 'complete'")
        self.evaluate(
            "(window.errors = [], addEventListener('error', (e) => errors.push(e.message)))"
        )

    def errors(self) -> Any:
        return self.evaluate("window.errors")

    def back(self) -> None:
        self.evaluate(
            "(window.back = false, addEventListener('popstate', () => window.back = true), "
            "history.back())"
        )
        self.wait_for("window.back")

    def reload(self) -> None:
        self.refresh()
        self.watch()

    def choose(self, selector: str, value: str) -> None:
        """In a <select>, whose list is drawn outside the page."""
        self.each(
            selector, f"(node.value = {json.dumps(value)}, node.dispatchEvent(new Event('change')))"
        )

    def point(self, selector: str, text: str = "", click: bool = False) -> None:
        """At the first element that matches and holds `text`, after scrolling to it."""
        x, y = self.evaluate(
            f"""(() => {{
                const node = [...document.querySelectorAll({json.dumps(selector)})]
                    .find((each) => each.textContent.includes({json.dumps(text)}));
                node.scrollIntoView({{ block: "center" }});
                const box = node.getClientRects()[0];
                return [box.x + box.width / 2, box.y + box.height / 2];
            }})()"""
        )
        self.mouse(round(x), round(y), click)

    def click(self, selector: str, text: str = "") -> None:
        self.point(selector, text, click=True)

    def press(self, *keys: str) -> None:
        for key in keys:
            self.key(key)

    def each(self, selector: str, expression: str) -> Any:
        """The expression's value for each `node` that matches."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => {expression})"
        )

    def texts(self, selector: str) -> Any:
        return self.each(selector, "node.textContent")

    def wait_for_exit(self) -> None:
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()


class Chromium(Browser):
    """The DevTools protocol, over a pair of pipes."""

    COMMANDS = ("chromium", "chromium-browser")
    FLAGS = (
        "--headless",
        "--remote-debugging-pipe",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    )

    def __init__(self, profile: Path, dark: bool = False) -> None:
        flags = [*self.FLAGS, f"--user-data-dir={profile}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 <&- >&2', "sh", str(self.program()), *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.numbers = itertools.count(1)
        self.unread = b""
        self.loads = 0
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.wait_for("document.readyState === 'complete'")
        self.call("Page.enable")

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            if not select.select([self.process.stdout], [], [], PATIENCE)[0]:
                raise TimeoutError("Chromium does not answer")
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            if not more:
                raise ConnectionError("Chromium has ended")
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        self.loads += message.get("method") == "Page.loadEventFired"
        return message

    def call(self, method: str, **parameters: object) -> Any:
        assert self.process.stdin
        number = next(self.numbers)
        message = {"id": number, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != number:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def load(self, method: str, **parameters: object) -> None:
        """A script that is evaluated while one page gives way to the next fails."""
        before = self.loads
        self.call(method, **parameters)
        while self.loads == before:
            self.receive()

    def navigate(self, url: str) -> None:
        self.load("Page.navigate", url=url)

    def refresh(self) -> None:
        self.load("Page.reload")

    def evaluate(self, expression: str) -> Any:
        reply = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['result']}")
        return reply["result"].get("value")

    def mouse(self, x: int, y: int, click: bool) -> None:
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for kind in ("mousePressed", "mouseReleased") if click else ():
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def key(self, key: str) -> None:
        code = KEYS[key][0] if key in KEYS else 0
        text = {"Enter": "\r"}.get(key, "" if code else key)
        event = {"key": key, "windowsVirtualKeyCode": code}
        self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
        self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def resize(self, width: int, height: int) -> None:
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def close(self) -> None:
        self.session = {}
        with self.process:
            self.call("Browser.close")
            self.wait_for_exit()


class Firefox(Browser):
    """Marionette, on a port of this machine that Firefox chooses."""

    COMMANDS = ("firefox-esr", "firefox")
    PREFERENCES = {
        "marionette.port": 0,
        "network.dns.disabled": True,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "focusmanager.testmode": True,
    }

    def __init__(self, profile: Path, dark: bool = False) -> None:
        scheme = {"layout.css.prefers-color-scheme.content-override": 0 if dark else 1}
        profile.mkdir()
        (profile / "user.js").write_text(
            "".join(
                f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
                for name, value in {**self.PREFERENCES, **scheme}.items()
            )
        )
        self.process = subprocess.Popen(
            [
                str(self.program()),
                "--headless",
                "--marionette",
                "--no-remote",
                "--profile",
                profile,
            ],
            env={**os.environ, "HOME": str(profile)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.socket = socket.create_connection(("127.0.0.1", self.port(profile)), PATIENCE)
        self.replies = self.socket.makefile("rb")
        self.numbers = itertools.count(1)
        self.receive()
        self.call("WebDriver:NewSession")

    def port(self, profile: Path) -> int:
        file = profile / "MarionetteActivePort"
        deadline = time.monotonic() + PATIENCE
        while not (file.exists() and file.read_text()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise ConnectionError("Firefox did not start")
            time.sleep(0.05)
        return int(file.read_text())

    def receive(self) -> Any:
        length = b""
        while (digit := self.replies.read(1)) not in (b":", b""):
            length += digit
        if not length:
            raise ConnectionError("Firefox has ended")
        return json.loads(self.replies.read(int(length)))

    def call(self, command: str, **parameters: object) -> Any:
        message = json.dumps([0, next(self.numbers), command, parameters]).encode()
        self.socket.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self.receive()
        if error:
            raise RuntimeError(f"{command} {parameters}: {error['message']}")
        return result

    def navigate(self, url: str) -> None:
        self.call("WebDriver:Navigate", url=url)

    def refresh(self) -> None:
        self.call("WebDriver:Refresh")

    def evaluate(self, expression: str) -> Any:
        reply = self.call("WebDriver:ExecuteScript", script=f"return {expression}", args=[])
        return reply["value"]

    def act(self, device: str, actions: list[dict[str, object]]) -> None:
        self.call(
            "WebDriver:PerformActions", actions=[{"type": device, "id": device, "actions": actions}]
        )

    def mouse(self, x: int, y: int, click: bool) -> None:
        presses = ("pointerDown", "pointerUp") if click else ()
        move: dict[str, object] = {"type": "pointerMove", "x": x, "y": y}
        self.act("pointer", [move, *({"type": kind, "button": 0} for kind in presses)])

    def key(self, key: str) -> None:
        value = KEYS[key][1] if key in KEYS else key
        self.act("key", [{"type": kind, "value": value} for kind in ("keyDown", "keyUp")])

    def resize(self, width: int, height: int) -> None:
        window = self.call("WebDriver:GetWindowRect")
        inner_width, inner_height = self.evaluate("[innerWidth, innerHeight]")
        self.call(
            "WebDriver:SetWindowRect",
            width=width + window["width"] - inner_width,
            height=height + window["height"] - inner_height,
        )
        self.wait_for(f"innerWidth === {width} && innerHeight === {height}")

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("WebDriver:TakeScreenshot", full=False)["value"])

    def close(self) -> None:
        with self.socket, self.replies:
            self.call("Marionette:Quit")
        self.wait_for_exit()
