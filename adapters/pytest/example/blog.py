from sqlalchemy import ForeignKey, String, orm, select
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


class Base(DeclarativeBase):
    pass


class Author(Base):
    __tablename__ = "authors"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(String(80))


class Post(Base):
    __tablename__ = "posts"
    id: Mapped[int] = mapped_column(primary_key=True)
    title: Mapped[str] = mapped_column(String(80))
    author_id: Mapped[int] = mapped_column(ForeignKey("authors.id"), index=True)
    author: Mapped[Author] = relationship()


def feed(session: orm.Session) -> list[str]:
    # The fix: select(Post).options(orm.joinedload(Post.author))
    posts = session.scalars(select(Post).order_by(Post.id).limit(10)).all()
    return [f"{post.title}, by {post.author.name}" for post in posts]


def title(session: orm.Session, post_id: int) -> str | None:
    return session.scalar(select(Post.title).where(Post.id == post_id))
