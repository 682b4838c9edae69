"""A pipeline is one transaction until its Sync."""

import pytest

from tests.blog import problems

pytestmark = pytest.mark.engines("postgres")


def test_a_pipeline_holds_its_locks_until_its_sync(blog):
    lock = "SELECT id FROM authors WHERE id = 1 FOR UPDATE"
    write = "UPDATE authors SET name = 'a' WHERE id = 1"
    with blog.raw.pipeline():
        blog.raw.execute(lock)
        blog.raw.execute(write)
    assert problems(blog) == []

    with blog.raw.pipeline() as pipeline:
        blog.raw.execute(lock)
        pipeline.sync()
        blog.raw.execute("SET application_name = 'next'")
        blog.raw.execute(write)
    assert problems(blog) == ["lock-outside-transaction"]
