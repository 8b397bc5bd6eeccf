"""Requests that carry students' text."""

from typing import Any

import requests


def direct_request(method: str, url: str, **options: Any) -> requests.Response:
    """It goes to the named server alone: through no proxy, and after no redirect."""
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, url, allow_redirects=False, **options)
