"""How much a receiver takes."""

from dataclasses import dataclass

MIB = 2**20


@dataclass(frozen=True, slots=True)
class Limits:
    request_bytes: int = 20 * MIB
    """Packed or unpacked. It is the size that OTLP recommends."""
    request_seconds: float = 30
    """For a body to arrive."""
    requests: int = 256
    held_bytes: int = 128 * MIB
    """Of all that has arrived, and is not yet on disk."""
    free_bytes: int = 256 * MIB
    """Left on the disk, so that the store can still be written."""
    file_bytes: int = 64 * MIB
    file_seconds: float = 3600
