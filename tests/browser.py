"""Headless Chromium, for the HTML pages."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

# Playwright's own 5 and 30 seconds are too short for a busy machine.
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium() -> Iterator[Browser]:
    """The machine's own, or the one that CHROMIUM names."""
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        raise RuntimeError("Chromium is missing: install it, or set CHROMIUM to its path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-lcd-text"]
        )


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with chromium() as started:
        yield started


@contextmanager
def visit(browser: Browser, path: Path, **options: Any) -> Iterator[Page]:
    """Opens a file. Any further request, console message or exception is an error."""
    faults: list[str] = []
    address = path.resolve().as_uri()
    with browser.new_context(offline=True, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("request", lambda it: None if it.url == address else faults.append(it.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error.stack)))
        page.goto(address)
        try:
            yield page
        finally:
            if faults:
                raise AssertionError(f"{path.name} misbehaved: {faults}")
