"""`swim serve`: a run's students as the models of an OpenAI-compatible endpoint."""

import os
from pathlib import Path
from typing import Literal

from swim.cli.classroom import open_classroom
from swim.core.errors import UserError


def serve(
    run: Path,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    batch_size: int = 32,
    batch_seeded: bool = False,
    device: Literal["cpu", "cuda"] | None = None,
    prompter_class: type | None = None,
    scorer_class: type | None = None,
) -> None:
    """Serve a run's students as the models of an OpenAI-compatible endpoint, with a page to talk to them.

    If the environment variable SWIM_SERVE_KEY is set, clients must send it as their API key.

    Args:
        run: A finished run of students or of essay writers.
        host: The address to listen on. Any but a loopback one needs SWIM_SERVE_KEY.
        port: 0 takes any that is free.
        batch_size: The most requests answered at once.
        batch_seeded: Batch requests that have a seed too. That is faster, but rounding can then change their text.
        device: By default, a GPU if there is one.
        prompter_class: The MODULE.CLASS of the subject or prompter, if it is your own.
        scorer_class: The MODULE.CLASS of an essay run's verifier, if it is your own.
    """
    from swim.tutoring.server.access import KEY_VARIABLE, listen, url_of
    from swim.tutoring.server.app import make_server
    from swim.tutoring.server.batcher import Batcher

    if batch_size < 1:
        raise UserError("--batch-size must be at least 1.")
    key = os.environ.get(KEY_VARIABLE, "").strip()
    with listen(host, port, key) as listener:  # first, so that a taken port does not wait for the model
        classroom = open_classroom(run, device, prompter_class, scorer_class)
        server, url = make_server(Batcher(classroom, batch_size, batch_seeded), key), url_of(listener)
        print(f"Talk to the students at {url}/\nOpenAI base URL: {url}/v1\nA model: {classroom.names[0]}", flush=True)
        server.run([listener])
