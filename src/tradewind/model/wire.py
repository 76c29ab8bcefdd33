"""Messages on a stream socket: MessagePack, each after its length."""

import socket
import struct

import msgspec

_LENGTH = struct.Struct("!I")
encode = msgspec.msgpack.Encoder().encode


class Closed(ConnectionError):
    """The other side has gone."""


def frame(payload: bytes) -> bytes:
    return _LENGTH.pack(len(payload)) + payload


class Wire:
    """Works on a blocking socket, or on a non-blocking one whose owner calls `flush` while `unsent` has bytes."""

    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock
        self.unsent = bytearray()
        self._received = bytearray()

    def fileno(self) -> int:
        return self.sock.fileno()

    def put(self, message: object) -> None:
        self.unsent += frame(encode(message))

    def flush(self) -> None:
        try:
            while self.unsent:
                del self.unsent[: self.sock.send(self.unsent)]
        except BlockingIOError:
            pass
        except ConnectionError:
            self.unsent.clear()  # The next `receive` reports it, after what was sent before.

    def receive(self) -> list[bytes]:
        """Read once, and return the messages that are now complete."""
        try:
            data = self.sock.recv(65536 if not self._received else 1 << 20)
        except BlockingIOError:
            return []
        except ConnectionError:
            data = b""
        if not data:
            raise Closed
        buffer, start, messages = self._received, 0, []
        buffer += data
        while len(buffer) - start >= 4:
            end = start + 4 + _LENGTH.unpack_from(buffer, start)[0]
            if end > len(buffer):
                break
            messages.append(bytes(buffer[start + 4 : end]))
            start = end
        del buffer[:start]
        return messages
