"""Completion, as bash itself carries it out."""

import os
import shlex
import sys

import pytest

from tests.rig import BRIEF, sh

ASK = """
PATH={folder}:$PATH
compopt() {{ echo "$2"; }}
eval "$(_FSWORKBENCH_COMPLETE=bash_source fsworkbench)"
COMP_WORDS=(fsworkbench {words}) COMP_CWORD={last}
_fsworkbench_completion fsworkbench
echo "${{COMPREPLY[@]}}"
"""


def offered(line):
    words = line.split(" ")
    script = ASK.format(folder=shlex.quote(os.path.dirname(sys.executable)), words=shlex.join(words), last=len(words))
    return sh("bash", "-c", script).split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("dia", ["diagnose"]),
        ("run which-c", ["which-codec", "which-cure"]),
        ("run basics --dry", ["--dry-run"]),
        ("replay ra", ["raid"]),
        ("run ./", ["default"]),
        ("run basics --dir /", ["default"]),
    ],
)
def test_commands_flags_presets_and_recordings_are_offered_and_otherwise_files(user, line, expected):
    assert offered(line) == expected


def test_saved_runs_are_offered(user):
    run = user.run(user.plan(BRIEF), "--dir", user.scratch)
    assert offered("show 2") == [run["id"]]
