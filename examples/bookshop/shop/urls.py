from django.urls import path

from shop import views

urlpatterns = [
    path("books/new", views.new_releases),
    path("books/<isbn>", views.book_detail),
    path("books/<isbn>/buy", views.buy),
    path("authors/<int:author_id>", views.author_detail),
    path("orders", views.order_history),
    path("orders/<int:order_id>", views.receipt),
]
