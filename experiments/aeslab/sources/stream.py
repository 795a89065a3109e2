"""Bytes that can be looked at before they are taken, so that a pipe's format can be recognised."""

from collections.abc import Callable, Iterator
from typing import Self

from aeslab.errors import AeslabError, InputError

Pull = Callable[[int], bytes]
"""Gives about so many bytes, and nothing only at the end."""

SAMPLE_BYTES = 1 << 12
"""All that is waited for to tell raw bytes from any other format."""
PIECE_BYTES = 1 << 18


class Stream:
    def __init__(self, name: str, pull: Pull) -> None:
        self.name, self._pull = name, pull
        self.position = 0
        self._ahead = bytearray()

    @classmethod
    def of(cls, name: str, pieces: Iterator[bytes]) -> Self:
        filled, failure = filter(None, pieces), list[AeslabError]()

        def pull(_: int) -> bytes:
            # A generator that has raised would look like one that has ended.
            if not failure:
                try:
                    return next(filled, b"")
                except AeslabError as error:
                    failure.append(error)
            raise failure[0]

        return cls(name, pull)

    def peek(self, count: int) -> bytes:
        data = self.read(count)
        self.unread(data)
        return data

    def read(self, count: int) -> bytes:
        """`count` bytes, and fewer only at the end."""
        parts = []
        while count and (part := self.read_some(count)):
            parts.append(part)
            count -= len(part)
        return b"".join(parts)

    def read_some(self, most: int = PIECE_BYTES) -> bytes:
        """Whatever comes next; nothing only at the end."""
        if self._ahead:
            data = bytes(self._ahead[:most])
            del self._ahead[:most]
        elif data := self._pull(most):
            self._ahead += data[most:]
            data = data[:most]
        else:
            self._pull = lambda _: b""  # A named pipe could go on with another writer's data.
        self.position += len(data)
        return data

    def unread(self, data: bytes) -> None:
        self._ahead[:0] = data
        self.position -= len(data)

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.name} {cause}")
