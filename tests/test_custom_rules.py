"""What the conditions of a `[[custom]]` rule apply to."""

import pytest

from tests.blog import problems


@pytest.mark.parametrize(
    ("conditions", "found", "ignored"),
    [
        (
            'operation = "delete"\ntable = "posts"',
            "DELETE FROM posts WHERE id = 9",
            "DELETE FROM authors WHERE id = 9 AND id IN (SELECT author_id FROM posts WHERE id = 9)",
        ),
        (
            'table = "authors"\ncolumn = "country"',
            "SELECT * FROM authors WHERE id = 1",
            "SELECT name AS country FROM authors WHERE id = 1",
        ),
        (
            'pattern = "^drop table"',
            "DROP TABLE IF EXISTS gone",
            "SELECT 'drop table' FROM authors WHERE id = 1",
        ),
    ],
    ids=["operation", "column", "pattern"],
)
def test_conditions_are_about_one_use_of_one_table(blog, conditions, found, ignored):
    blog.call("configure", f'[[custom]]\nid = "ours"\nmessage = "No."\n{conditions}')
    blog.run(ignored)
    assert problems(blog, rule="ours") == []
    blog.run(found)
    assert problems(blog, rule="ours") == ["ours"]
