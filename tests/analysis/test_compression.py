from fsworkbench.analysis.compression import tables
from fsworkbench.analysis.series import Series
from fsworkbench.record.results import Result


def table(*codecs):
    """Each is a codec, its saving and its speed."""
    results = [
        Result(
            layout="btrfs",
            state="fresh",
            step=1,
            step_id=at,
            task="compress",
            params={"codec": codec, "force": False, "data": "text", "size": 1},
            metrics={"space_saving": saving, "write_bytes_per_s": megabytes * 1e6},
            histograms={},
            warnings=[],
        )
        for at, (codec, saving, megabytes) in enumerate(codecs)
    ]
    (section,) = tables(list(map(Series.of, results)))
    return [section.columns[0].cell(row) for row in section.rows], " ".join(section.findings)


def test_the_unbeaten_codecs_are_marked_and_one_is_named_for_space_and_one_for_speed():
    marks, findings = table(
        ("none", 0, 900),
        ("zle", 0.05, 800),
        ("lzo", 0.4, 500),
        ("zlib", 0.6, 50),
        ("zstd:3", 0.62, 200),
        ("zstd:15", 0.622, 9),
    )
    assert marks == ["a*", "b*", "c*", "d", "e*", "f*"]
    assert "For space, take zstd:3 (saves 62%, writes 200 MB/s). For speed, take lzo" in findings


def test_where_nothing_shrinks_the_advice_is_to_leave_it_off():
    assert "Leave compression off" in table(("none", 0, 900), ("zstd", 0.01, 950))[1]
