"""A document that is a ZIP archive of XML parts, which its reader can change."""

import posixpath
from collections.abc import Iterator, Mapping
from io import BytesIO
from typing import Any
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from lxml import etree

from mcp_resources.extraction import formats
from mcp_resources.extraction.values import Job, Unreadable

_CHUNK = 1024 * 1024
_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True, remove_comments=True)


class Package:
    """The parts of an archive that unpacks within the limit."""

    def __init__(self, job: Job) -> None:
        self.job, self.tags = job, 0
        self.parts: dict[str, bytes] = {}
        self._trees: dict[str, Any] = {}
        with ZipFile(BytesIO(job.data)) as zipped:
            members = zipped.infolist()
            if sum(member.file_size for member in members) > (limit := job.max_unpacked_bytes):
                raise Unreadable(f"The file unpacks to more than the limit of {limit:,} bytes.")
            for member in members:
                if member.flag_bits & 1:
                    raise Unreadable(formats.ENCRYPTED)
                if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                    raise ValueError("it is compressed in a way that documents do not use.")
                # A whole read would unpack a member that understates its size before noticing.
                with zipped.open(member) as file:
                    data = b"".join(iter(lambda: file.read(_CHUNK), b""))
                self.parts[member.filename.replace("\\", "/").lstrip("/")] = data
        self._names = {name.lower(): name for name in self.parts}

    def xml(self, name: str | None) -> Any:
        """A part's root, or None if it is missing or damaged. ``save`` writes its changes."""
        if name is None or name not in self.parts:
            return None
        if name not in self._trees:
            self.tags += self.parts[name].count(b"<")
            formats.check_tags(self.job, self.tags)
            try:
                self._trees[name] = parse(self.parts[name])
            except etree.XMLSyntaxError:
                return None
        return self._trees[name]

    def required(self, name: str | None) -> Any:
        """The root of a part without which there is no document."""
        if (root := self.xml(name)) is None:
            raise ValueError("its main part is missing or damaged.")
        return root

    def replace(self, name: str, data: bytes) -> None:
        """Give a part other content."""
        self._trees.pop(name, None)
        self.parts[name] = data

    def resolve(self, base: str, target: str) -> str:
        """The name of the part that a reference in the part ``base`` leads to."""
        name = posixpath.normpath(posixpath.join("/", posixpath.dirname(base), target)).lstrip("/")
        return name if name in self.parts else self._names.get(unquote(name).lower(), name)

    def relationships(self, name: str) -> Any:
        """The root of the list of an Office part's relationships."""
        folder, file = posixpath.split(name)
        return self.xml(self.resolve("", posixpath.join(folder, "_rels", f"{file}.rels")))

    def related(self, name: str, kind: str = "") -> dict[str, str]:
        """The parts that an Office part refers to, by id: all, or those of one kind."""
        return {
            each.get("Id"): self.resolve(name, each.get("Target", ""))
            for each in find(self.relationships(name), "Relationship")
            if each.get("TargetMode") != "External"
            and (not kind or each.get("Type", "").endswith(f"/{kind}"))
        }

    def first(self, name: str, kind: str) -> str | None:
        """The first related part of a kind."""
        return next(iter(self.related(name, kind).values()), None)

    def save(self) -> bytes:
        """The archive with its changes. The trees are given up, to make room for the converter."""
        while self._trees:
            name, root = self._trees.popitem()
            self.parts[name] = etree.tostring(root, encoding="utf-8")
        return pack(self.parts)


def pack(parts: Mapping[str, bytes]) -> bytes:
    """An archive of these parts."""
    with ZipFile(file := BytesIO(), "w") as zipped:
        for name, data in parts.items():
            zipped.writestr(name, data)
    return file.getvalue()


def parse(data: bytes, parser: Any = _PARSER) -> Any:
    """The root of a document. No entity is expanded, and nothing is fetched."""
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from None
        raise


def find(root: Any, *names: str) -> list[Any]:
    """The elements of these local names, since Office has two sets of namespaces."""
    return [] if root is None else list(root.iter(*(f"{{*}}{name}" for name in names)))


def local_name(element: Any) -> str:
    """An element's name without its namespace."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Any, name: str, default: str = "") -> str:
    """The attribute of this local name, in a namespace if there is such a one."""
    if element is None:
        return default
    values: Iterator[str] = (value for key, value in element.items() if key.endswith(f"}}{name}"))
    return next(values, None) or str(element.get(name, default))


def sibling(element: Any, name: str, text: str | None = None) -> Any:
    """A new element in the namespace of another."""
    made = element.makeelement(f"{element.tag.rpartition('}')[0]}}}{name}")
    made.text = text
    return made


def remove(element: Any, replacement: str = "") -> None:
    """Take an element out, keeping the text that follows it."""
    if (parent := element.getparent()) is None:
        return
    if text := replacement + (element.tail or ""):
        if (previous := element.getprevious()) is None:
            parent.text = (parent.text or "") + text
        else:
            previous.tail = (previous.tail or "") + text
    parent.remove(element)


def enclose(element: Any, before: str, after: str = "") -> None:
    """Put text at the start and the end of an element's content."""
    element.text = before + (element.text or "")
    if len(element):
        element[-1].tail = (element[-1].tail or "") + after
    else:
        element.text += after
