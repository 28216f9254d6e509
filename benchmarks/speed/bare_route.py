"""The webhook's baseline: a route that checks the signature, on the service's own server."""

import hmac
import logging
import sys

from flask import Flask, request
from waitress.server import create_server

from bot.service.server import WAITRESS_OPTIONS

app = Flask(__name__)
secret = sys.argv[1].encode()


@app.post("/webhook")
def webhook() -> tuple[str, int]:
    signature = "sha256=" + hmac.digest(secret, request.get_data(), "sha256").hex()
    return "", 200 if hmac.compare_digest(
        signature, request.headers["X-Hub-Signature-256"]
    ) else 401


logging.disable()
server = create_server(app, host="127.0.0.1", port=0, **WAITRESS_OPTIONS)
print(server.effective_port, flush=True)
server.run()
