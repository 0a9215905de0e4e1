"""Reads the screen of an app under Textual's pilot."""

import asyncio
import time


def text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def until(app, holds, what):
    deadline = time.monotonic() + 120
    while not holds(text(app)):
        assert time.monotonic() < deadline, f"{what}:\n{text(app)}"
        await asyncio.sleep(0.1)


async def see(app, *words):
    await until(app, lambda shown: all(word in shown for word in words), f"{words} are not on the screen")
