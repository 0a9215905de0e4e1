"""Forms of the Results tab: what to show, and where to write a report."""

from dataclasses import replace
from pathlib import Path

from fsworkbench.analysis.view import View
from fsworkbench.errors import InputError
from fsworkbench.plan.chart import SPEED, metric_word
from fsworkbench.tui.dialogs.form import Entry, Form


def view_form(view: View) -> Form[View]:
    entries = [
        Entry(
            "only",
            "Such as xfs, or state=aged; block=4K,1M. Empty shows all.",
            "; ".join(view.where),
        ),
        Entry("sort", "speed, a metric such as latency_p99_s, or a key such as block.", view.sort, "as planned"),
        Entry(
            "judge",
            "The figure that findings and charts go by.",
            SPEED if view.metric == "" else view.metric or "",
            "as planned",
        ),
    ]

    def accept(texts: dict[str, str]) -> View:
        where = [term.strip() for term in texts["only"].split(";") if term.strip()]
        try:
            metric = metric_word(texts["judge"]) if texts["judge"] else None
        except InputError as error:
            raise InputError(f"judge: {error}") from None
        return replace(view, where=where, sort=texts["sort"].lower(), metric=metric)

    return Form("What to show", entries, accept)


def report_form(run_id: str) -> Form[tuple[Path, bool]]:
    """Gives the file, and whether the report is to be anonymous."""
    default = str(Path.cwd() / f"{run_id}.html")
    entries = [
        Entry("file", "Its name ends in .html, .md, .csv or .json.", default=default),
        Entry("anonymous", "Leave out host names, serials, paths and commands.", default="no", choices=("no", "yes")),
    ]

    def accept(texts: dict[str, str]) -> tuple[Path, bool]:
        from fsworkbench.analysis.documents.files import require_writable

        require_writable(path := Path(texts["file"] or default).expanduser().absolute())
        return path, texts["anonymous"] == "yes"

    return Form("Write a report", entries, accept)
