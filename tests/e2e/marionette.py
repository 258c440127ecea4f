"""Lets selenium drive Firefox by its own protocol, since Debian has no geckodriver."""
import json
import os
import socket
import subprocess

from harness import wait_for

PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0,
               "network.connectivity-service.enabled": False,
               "network.captive-portal-service.enabled": False,
               "general.smoothScroll": False, "widget.gtk.overlay-scrollbars.enabled": False}
# Where its name is not selenium's with a capital.
COMMANDS = {
    "get": "Navigate", "goBack": "Back", "goForward": "Forward", "getCurrentUrl": "GetCurrentURL",
    "w3cExecuteScript": "ExecuteScript", "w3cExecuteScriptAsync": "ExecuteAsyncScript",
    "findChildElements": "FindElements", "clickElement": "ElementClick",
    "getElementValueOfCssProperty": "GetElementCSSValue",
    "actions": "PerformActions", "w3cGetAlertText": "GetAlertText",
    "w3cSetAlertValue": "SendAlertText", "w3cAcceptAlert": "AcceptAlert",
    "screenshot": "TakeScreenshot", "quit": "DeleteSession",
}


class Marionette:
    """Starts Firefox, and stands where selenium's connection to a driver would."""

    def __init__(self, folder):
        (folder / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in PREFERENCES.items()))
        self.log = folder / "log"
        with open(self.log, "w") as log:
            self.firefox = subprocess.Popen(
                ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder],
                stdout=log, stderr=log, env={**os.environ, "HOME": str(folder)})
        port = folder / "MarionetteActivePort"
        try:
            number = int(wait_for(lambda: port.exists() and port.read_text(), 120))
            self.stream = socket.create_connection(("127.0.0.1", number), 120).makefile("rwb")
            self.receive()
        except BaseException:
            self.close()
            raise

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox has gone"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def execute(self, command, parameters):
        if command == "newSession":
            parameters = {"unhandledPromptBehavior": "ignore"}
        elif command == "findChildElements":
            parameters["element"] = parameters["id"]
        elif command == "screenshot":
            parameters["full"] = False
        name = COMMANDS.get(command, command[0].upper() + command[1:])
        message = json.dumps([0, 1, "WebDriver:" + name, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self.receive()
        assert not error, error
        is_wrapped = isinstance(result, dict) and "value" in result
        return result if is_wrapped else {"value": result}

    def close(self):
        self.firefox.kill()
        self.firefox.wait()
