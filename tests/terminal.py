"""A pseudo-terminal that keeps every byte that it is sent. Nothing here uses the code under test."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from contextlib import suppress

_SEQUENCE = re.compile(rb"\x1b(\[[0-9;?<>=$]*[a-zA-Z~]|\][^\x07\x1b]*(\x07|\x1b\\))")


class Terminal:
    def __init__(self, argv, size=(80, 24), **environment):
        self.fd, theirs = pty.openpty()
        self.resize(*size)
        self.sent, self._seen = b"", 0
        self.process = subprocess.Popen(
            list(map(str, argv)),
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env={
                key: value
                for key, value in (os.environ | {"COLUMNS": None, "LINES": None} | environment).items()
                if value is not None
            },
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)

    def resize(self, columns, rows):
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read(self, seconds):
        """Returns what has come in that time."""
        before, deadline = len(self.sent), time.monotonic() + seconds
        with suppress(OSError):
            while select.select([self.fd], [], [], max(deadline - time.monotonic(), 0))[0]:
                self.sent += os.read(self.fd, 1 << 16)
        return self.sent[before:]

    def see(self, text, patience_s=90):
        """Waits until it has been sent since the last thing that was seen."""
        deadline = time.monotonic() + patience_s
        while text.encode() not in _SEQUENCE.sub(b"", self.sent[self._seen :]):
            assert time.monotonic() < deadline, (
                f"no {text!r} in {_SEQUENCE.sub(b'', self.sent[-6000:]).decode(errors='replace')}"
            )
            self.read(0.005)
        self._seen = len(self.sent)

    def press(self, keys):
        self._seen = len(self.sent)
        os.write(self.fd, keys.encode())

    def hang_up(self):
        if self.fd is not None:
            os.close(self.fd)
        self.fd = None

    def close(self):
        self.process.kill()
        self.process.wait()
        self.hang_up()
