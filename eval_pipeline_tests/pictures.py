"""Images for tests, made without Pillow."""

import base64
import random
import struct
import zlib


def png(seed=0, side=4):
    """Of noise, so it takes about 3 bytes a pixel."""
    noise = random.Random(seed)
    rows = b"".join(b"\0" + noise.randbytes(3 * side) for _ in range(side))
    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows, 0), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def data_url(data, media_type="image/png"):
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def parts_sent(request):
    content = request.body["messages"][-1]["content"]
    if isinstance(content, str):
        return [content]
    return [part.get("text") or part["image_url"] for part in content]


def images_sent(request):
    urls = [part["url"] for part in parts_sent(request) if isinstance(part, dict)]
    return [base64.b64decode(url.partition(",")[2], validate=True) for url in urls]
