"""Settings and themes, as they are read before any screen is drawn."""

import pytest

from fsworkbench.tui.settings import SETTINGS
from fsworkbench.tui.theme import read_themes


@pytest.fixture
def config(tmp_path):
    (folder := tmp_path / "config/fsworkbench/themes").mkdir(parents=True)
    yield folder.parent
    (folder.parent / "settings.toml").unlink(missing_ok=True)
    SETTINGS.load({})


def test_a_misspelled_setting_is_reported_and_the_others_hold(config):
    (config / "settings.toml").write_bytes('Theme = "LIGHT"\r\nlow-bandwidth = true\r\nsound = 1'.encode("utf-16"))
    (problem,) = SETTINGS.load({})
    assert problem.endswith("settings.toml: unknown key 'low-bandwidth'. Did you mean 'low_bandwidth'?")
    assert SETTINGS.now.theme == "light"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('forground = "red"', "colors: unknown key 'forground'. Did you mean 'foreground'?"),
        ('muted = "blurple"', "colors: muted: 'blurple' is not a colour."),
    ],
)
def test_a_mistake_among_the_colours_is_told_with_its_key(config, line, cause):
    (config / "themes/mine.toml").write_text(f"[colors]\n{line}")
    (problem,) = read_themes()[1]
    assert f"mine.toml: {cause}" in problem
