"""What the planner's answers about indexes may, and may not, be taken for."""

import pytest

from tests.blog import problems

pytestmark = pytest.mark.engines("postgres")

PARTIAL_INDEX = "CREATE INDEX ON authors (name) WHERE country = 'C1'"


@pytest.mark.parametrize(
    ("condition", "values"),
    [("name = $1 AND country = $2", "'A1', 'C1'"), ("$1 IS NULL OR id = $1::int", "'1', ''")],
    ids=["partial index", "optional filter"],
)
def test_a_generic_plan_that_ignores_an_index_is_no_finding(blog, condition, values):
    """On a large table the server would keep to the plans that it makes for the values."""
    blog.run(PARTIAL_INDEX)
    blog.run(f"PREPARE lookup (text, text) AS SELECT id FROM authors WHERE {condition}")
    for _ in range(8):
        blog.run(f"EXECUTE lookup ({values})")
    assert blog.value("SELECT generic_plans FROM pg_prepared_statements") > 0
    assert problems(blog) == []


def test_each_call_is_asked_about_a_partial_index(blog):
    blog.run(PARTIAL_INDEX)
    for country, found in ("C1", []), ("C2", ["missing-where-index"]):
        blog.run(f"SELECT id FROM authors WHERE name = 'A1' AND country = '{country}'")
        assert problems(blog) == found


def test_an_index_that_serves_only_is_not_null_hides_nothing(blog):
    blog.run("CREATE INDEX ON authors (name)")
    blog.run("SELECT id FROM authors WHERE name IS NOT NULL AND country = 'C1'")
    assert problems(blog) == ["missing-where-index"]
