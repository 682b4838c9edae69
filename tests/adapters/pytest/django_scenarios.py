"""Runs in a copy of examples/bookshop, beside its own tests."""

from datetime import date

import pytest
from django.db import connection
from django.test import TestCase
from shop.models import Author, Book


class Counted(TestCase):
    def setUp(self):
        Author.objects.filter(name__endswith="x").update(name="y")
        self.author = Author.objects.create(name="100%")

    @pytest.mark.query_audit(max_calls=1)
    def test_counters_see_no_extra_statement(self):
        with self.assertNumQueries(1):
            assert Author.objects.get(pk=self.author.pk).name == "100%"
        assert connection.queries[-1]["sql"].startswith("SELECT ")


@pytest.mark.django_db
@pytest.mark.query_audit(max_calls=1)
def test_function_fails(django_assert_num_queries):
    with django_assert_num_queries(2):
        author = Author.objects.create(name="A")
        Book.objects.create(isbn="1", author=author, published_on=date.today(), price=1, stock=1)
