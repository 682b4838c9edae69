from django.db import transaction
from django.db.models import F
from django.http import HttpRequest, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from shop.models import Author, Book, Order


def new_releases(request: HttpRequest) -> JsonResponse:
    books = Book.objects.order_by("-published_on")[:10]
    return JsonResponse({"books": [f"{book.title}, by {book.author.name}" for book in books]})


def book_detail(request: HttpRequest, isbn: str) -> JsonResponse:
    book = get_object_or_404(Book.objects.select_related("author"), isbn=isbn)
    return JsonResponse({"title": book.title, "author": book.author.name, "stock": book.stock})


def author_detail(request: HttpRequest, author_id: int) -> JsonResponse:
    author = get_object_or_404(Author, pk=author_id)
    titles = author.books.order_by("published_on").values_list("title", flat=True)
    return JsonResponse({"name": author.name, "books": list(titles)})


@require_POST
@transaction.atomic
def buy(request: HttpRequest, isbn: str) -> JsonResponse:
    book = get_object_or_404(Book, isbn=isbn)
    quantity = int(request.POST["quantity"])
    in_stock = Book.objects.filter(pk=book.pk, stock__gte=quantity)
    if not in_stock.update(stock=F("stock") - quantity):
        return JsonResponse({"error": "out of stock"}, status=409)
    order = Order.objects.create(email=request.POST["email"])
    order.lines.create(book=book, quantity=quantity)
    return JsonResponse({"order": order.pk}, status=201)


def receipt(request: HttpRequest, order_id: int) -> JsonResponse:
    lines = get_object_or_404(Order, pk=order_id).lines.select_related("book")
    return JsonResponse({"total": sum(line.book.price * line.quantity for line in lines)})


def order_history(request: HttpRequest) -> JsonResponse:
    orders = Order.objects.filter(email=request.GET["email"]).order_by("-id")[:20]
    return JsonResponse({"orders": [order.pk for order in orders]})
