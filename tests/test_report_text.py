"""The text report, as a person reads it."""

from tests import blog as sql


def test_an_index_that_several_findings_need_is_listed_once(shell, borrowed):
    borrowed.run(sql.UNINDEXED)
    borrowed.run("SELECT name FROM authors WHERE country IN ('C1', 'C2')")
    borrowed.run(sql.NULL_COMPARISON)
    report = shell.run("report", "--url", borrowed.url).stdout
    advice = report.split("these indexes would fix 2 of the findings above:\n")[1].split("\n\n")[0]
    assert advice == "  CREATE INDEX authors_country_idx ON authors (country);"
    assert report.endswith("3 errors, 0 warnings in 3 calls\n")
