"""A step's figures in a few words, for progress lines and the step list."""

from fsworkbench.analysis.series import Series
from fsworkbench.plan.units import format_size
from fsworkbench.record.events import DIRECTORY

_PHRASES = {
    "bench": {
        "read_bytes_per_s": "{}",
        "write_bytes_per_s": "{}",
        "ops_per_s": "{} IOPS",
        "ceiling_share": "{} of raw",
        "bytes_per_cpu_s": "{} per CPU s",
    },
    "age": {"fill": "{} full", "fragmented_bytes_share": "{} of data fragmented", "ops_per_s": "{} ops/s"},
    "scan": {"fragmented_bytes_share": "{} fragmented", "files": "{} files", "free_extents": "{} free extents"},
    "defrag": {"fragmented_bytes_share": "{} fragmented", "fragments": "{} fragments", "moved_bytes": "{} moved"},
    "degrade": {"verified_files": "{} files intact", "elapsed_s": "{}"},
    "rebuild": {"elapsed_s": "{}", "projected_s": "projected to {}", "verified_files": "{} files intact"},
    "scrub": {"elapsed_s": "{}", "scrub_errors": "{} errors", "projected_s": "projected to {}"},
    "capacity": {"good_bytes": "{} good", "checked_bytes": "{} checked"},
    "compress": {"space_saving": "saves {}", "write_bytes_per_s": "writes {}", "read_bytes_per_s": "reads {}"},
}
_OF_BENCH = {
    "ops_per_s": {"ops_per_s": "{} ops/s", "read_bytes_per_s": "reads {}", "write_bytes_per_s": "writes {}"},
    "elapsed_s": {"elapsed_s": "{}", "cpu_s": "{} of CPU", "ops": "{} read and write calls"},
}


def headline(series: Series) -> list[str]:
    """The most telling figure comes first."""
    phrases = _PHRASES.get(series.task, {})
    if series.task == "bench":
        phrases = _OF_BENCH.get(series.speed_metric, phrases)
    if series.task == "age" and series.label == DIRECTORY:
        phrases = phrases | {"fill": f"{{}} of {format_size(series.params['size'])}"}
    return [phrase.format(text) for metric, phrase in phrases.items() if (text := series.text(metric))]
