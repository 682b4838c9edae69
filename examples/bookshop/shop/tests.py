from datetime import date

from django.test import TestCase

from shop.models import Author, Book, Order

CATALOGUE = [
    ("Jane Austen", "Emma", 1815),
    ("Mary Shelley", "Frankenstein", 1818),
    ("Emily Brontë", "Wuthering Heights", 1847),
    ("Herman Melville", "Moby-Dick", 1851),
    ("George Eliot", "Middlemarch", 1871),
    ("Bram Stoker", "Dracula", 1897),
]


class ShopTestCase(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.books = Book.objects.bulk_create(
            Book(
                isbn=f"978000000{year}",
                title=title,
                author=Author.objects.create(name=author),
                published_on=date(year, 1, 1),
                price=8,
                stock=3,
            )
            for author, title, year in CATALOGUE
        )
        cls.emma = cls.books[0]

    def buy(self, book, quantity, email="reader@example.com"):
        return self.client.post(f"/books/{book.isbn}/buy", {"quantity": quantity, "email": email})


class CatalogueTests(ShopTestCase):
    def test_a_book_shows_its_author(self):
        page = self.client.get(f"/books/{self.emma.isbn}").json()
        self.assertEqual(page, {"title": "Emma", "author": "Jane Austen", "stock": 3})

    def test_an_unknown_book_is_not_found(self):
        self.assertEqual(self.client.get("/books/9780000000000").status_code, 404)

    def test_an_author_lists_their_books(self):
        page = self.client.get(f"/authors/{self.emma.author_id}").json()
        self.assertEqual(page, {"name": "Jane Austen", "books": ["Emma"]})


class NewReleasesTests(ShopTestCase):
    def test_the_newest_book_comes_first(self):
        books = self.client.get("/books/new").json()["books"]
        self.assertEqual(books[:2], ["Dracula, by Bram Stoker", "Middlemarch, by George Eliot"])


class CheckoutTests(ShopTestCase):
    def test_buying_takes_from_the_stock(self):
        self.assertEqual(self.buy(self.emma, 2).status_code, 201)
        self.assertEqual(Book.objects.get(isbn=self.emma.isbn).stock, 1)

    def test_nobody_can_buy_more_than_the_stock(self):
        self.assertEqual(self.buy(self.emma, 4).status_code, 409)
        self.assertFalse(Order.objects.exists())

    def test_the_receipt_adds_up(self):
        order = self.buy(self.emma, 2).json()["order"]
        self.assertEqual(self.client.get(f"/orders/{order}").json(), {"total": "16.00"})


class OrderHistoryTests(ShopTestCase):
    def test_a_reader_sees_only_their_own_orders(self):
        own = self.buy(self.emma, 1).json()["order"]
        self.buy(self.emma, 1, email="other@example.com")
        page = self.client.get("/orders", {"email": "reader@example.com"}).json()
        self.assertEqual(page, {"orders": [own]})
