"""Who may reach the students, and with how much."""

import hmac
import socket
from ipaddress import ip_address

from fastapi import Request

from swim.core.errors import UserError
from swim.tutoring.server.errors import Refusal

KEY_VARIABLE = "SWIM_SERVE_KEY"
LARGEST_BODY = 1 << 20


def is_loopback(host: str) -> bool:
    """No name is looked up, since whoever owns one decides where it points."""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def listen(host: str, port: int, key: str) -> socket.socket:
    if not (key or is_loopback(host)):
        raise UserError(
            f"On {host!r}, other machines could reach the students. Set {KEY_VARIABLE} to a long random key for "
            "clients to send, or leave out --host."
        )
    if not key.isascii():
        raise UserError(f"{KEY_VARIABLE} must be ASCII, or clients cannot send it.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}, port {port}: {error}. Give another --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body waits for an acknowledgement
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def check_source(request: Request, key: str) -> None:
    """A browser on this machine reaches loopback for any site: by a name that points there, or from another origin."""
    host = request.headers.get("host", "").lower()
    name, _, port = host.rpartition(":")
    if not (key or is_loopback((name if port.isdecimal() else host).strip("[]"))):
        raise Refusal(403, "host_not_allowed", f"Ask for localhost or 127.0.0.1, or give the server {KEY_VARIABLE}.")
    if request.headers.get("origin", "").lower() not in ("", f"http://{host}", f"https://{host}"):
        raise Refusal(403, "origin_not_allowed", "Pages of other sites cannot use this server.")


def check_key(request: Request, key: str) -> None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if key and not (scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), key.encode())):
        raise Refusal(401, "invalid_api_key", f"Send the server's {KEY_VARIABLE} as the API key.")


async def limited_body(request: Request) -> bytearray:
    """It is refused by its declared length, or else as soon as too much has come."""
    too_large = Refusal(413, "request_too_large", f"A request may have {LARGEST_BODY:,} bytes.")
    if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
        raise too_large
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > LARGEST_BODY:
            raise too_large
    return body
