"""A finding as rows, for the screens that show one."""

from teachgrad.debugger.views.rows import Row, paragraph, row
from teachgrad.debugger.why.finding import Finding


def finding_rows(finding: Finding, width: int) -> list[Row]:
    rows = paragraph(finding.cause, width) + paragraph(f"Fix: {finding.fix}", width)
    for place in finding.places:
        rows.append(row((f"{place.line:>4} ", "faint"), (place.text.strip(), "name")))
        rows += paragraph(f"     ↑ {place.role}", width, "faint")
    return rows
