"""Waits for a running penstock to reach a state that can be seen from outside."""

import os
import select
import time

PATIENCE_SECONDS = 120


def wait_until(condition, process):
    """Polls `condition`, which must stay true once it is, for as long as `process` runs."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert process.poll() is None, f"the run ended early: {process.communicate()}"
        assert time.monotonic() < deadline, "the run never got that far"
        time.sleep(0.005)


def wait_for_staged_data(root, process):
    """Waits until a run has written rows somewhere under `root`, and has not published them."""

    def has_bytes(path):
        try:
            return path.stat().st_size > 0
        except FileNotFoundError:
            return False

    wait_until(lambda: any(has_bytes(path) for path in root.rglob("*.staged")), process)


def read_until(descriptors, text):
    """Reads until one of the file descriptors has given `text`, and returns all that it gave."""
    seen = dict.fromkeys(descriptors, b"")
    while True:
        ready, _, _ = select.select(descriptors, [], [], PATIENCE_SECONDS)
        assert ready, f"{text!r} never came: {seen}"
        more = os.read(ready[0], 4096)
        assert more, f"the output ended without {text!r}: {seen}"
        seen[ready[0]] += more
        if text.encode() in seen[ready[0]]:
            return seen[ready[0]].decode()
