"""Builders of the containers that documents come in."""

import struct
import zipfile
from io import BytesIO


def saved(document):
    document.save(file := BytesIO())
    return file.getvalue()


def zipped(parts):
    with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rows(text):
    """The cells of the Markdown tables in a text."""
    lines = (line for line in text.splitlines() if line.startswith("|") and "---" not in line)
    return [[cell.strip() for cell in line[1:-1].split(" | ")] for line in lines]


def compound(streams):
    """A compound file ([MS-CFB]) with these streams. Each is padded, so none is a mini stream."""
    end, none = 0xFFFFFFFE, 0xFFFFFFFF
    chains, body = [0xFFFFFFFD], b""

    def store(data):
        nonlocal body
        first, count = len(chains), -(-len(data) // 512)
        chains.extend([*range(first + 1, first + count), end])
        body += data.ljust(512 * count, b"\0")
        return first

    def entry(name, kind, right, child, start, size):
        encoded = f"{name}\0".encode("utf-16-le")
        fields = (encoded, len(encoded), kind, 1, none, right, child, start, size)
        return struct.pack("<64sHBBIII36xIQ", *fields)

    entries = entry("Root Entry", 5, none, 1, end, 0)
    for number, (name, data) in enumerate(streams.items(), 1):
        right = number + 1 if number < len(streams) else none
        entries += entry(name, 2, right, none, store(data.ljust(4096, b"\0")), max(len(data), 4096))
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x9I", 0x3E, 3, 0xFFFE, 9, 6, 1, store(entries), 0, 4096, end, 0, end, 0, 0
    )
    table = struct.pack(f"<{len(chains)}I", *chains)
    return header.ljust(512, b"\xff") + table.ljust(512, b"\xff") + body
