"""The known-good stream, PCG64-DXSM. As a program: control_stream STATE_HEX [BYTES]."""

import signal
import sys

import numpy as np

_PIECE_BYTES = 1 << 16


class GoodStream:
    """NumPy keeps a bit generator's raw output the same in every release."""

    def __init__(self, state: bytes) -> None:
        self._generator = np.random.PCG64DXSM(int.from_bytes(state))
        self._spare = b""

    def pull(self, count: int) -> bytes:
        words = max(0, -(-(count - len(self._spare)) // 8))
        data = self._spare + self._generator.random_raw(words).astype("<u8", copy=False).tobytes()
        self._spare = data[count:]
        return data[:count]


def main(state_hex: str, limit_bytes: str | None = None) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    stream = GoodStream(bytes.fromhex(state_hex))
    total = sys.maxsize if limit_bytes is None else int(limit_bytes)
    for start in range(0, total, _PIECE_BYTES):
        sys.stdout.buffer.write(stream.pull(min(_PIECE_BYTES, total - start)))


if __name__ == "__main__":
    main(*sys.argv[1:])
