"""One page of a long list."""

from msgspec import Struct

PAGE_SIZE = 50


class Paging(Struct, frozen=True):
    total: int
    page: int
    pages: int
    size: int

    @property
    def first(self) -> int:
        return min((self.page - 1) * self.size + 1, self.total)

    @property
    def last(self) -> int:
        return min(self.page * self.size, self.total)

    @property
    def window(self) -> slice:
        return slice((self.page - 1) * self.size, self.last)


def paging_of(total: int, page: int = 1, size: int = PAGE_SIZE) -> Paging:
    """A page past the end is the last one: a live list can shrink under its reader."""
    pages = max(1, -(-total // size))
    return Paging(total, min(max(page, 1), pages), pages, size)
