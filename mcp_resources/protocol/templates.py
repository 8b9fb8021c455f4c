"""URI templates (RFC 6570), matched against normalised URIs."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote, unquote

from mcp_resources.protocol import uris

Params = dict[str, str | list[str]]

_EXPRESSION = re.compile(r"(\{[^{}]*\})")
_OPTIONAL_END = re.compile(r"(\{[/.;#][^{}]*\})(\{\?[^{}]*\})?$")
_UNNAMED = re.compile(r"\{[^;?&{}][^{}]*\}")
_STRUCTURAL_ESCAPE = re.compile(r"%(2[146-9A-CF]|3[ABD]|40|5[BD])")
_PLAIN = re.compile(r"\{([./;?&]?\w+(,\w+)*|[+#]\w+|[./;]\w+\*)\}", re.ASCII)
# Two variables with nothing between them, two that span segments, or two queries.
_AMBIGUOUS = re.compile(r"\}\{([\w+]|.\w+\*)|(\{[+#]|\*\}).*(\{[+#]|\*\})|\{\?.*\{\?")
_SLASHES = re.compile(r"^([^:]*://)/*|//+")


def variable_names(template: str) -> list[str]:
    """A template's variables, without the cost of importing the matcher."""
    return re.findall(r"[\w][\w.]*", " ".join(_EXPRESSION.findall(template)))


def check(address: str) -> None:
    """Raise ``ValueError`` for a bad URI or template. A simple one needs no slow SDK import."""
    names = variable_names(address)
    if (
        not all(map(_PLAIN.fullmatch, _EXPRESSION.findall(address)))
        or address.count("{") > address.count("}")
        or len(set(names)) < len(names)
        or _AMBIGUOUS.search(address)
    ):
        Template(address)
    uris.check(address.partition("{")[0])
    uris.check(_EXPRESSION.sub("", address))


def identity(address: str) -> str:
    """An address in the form that is unique: ``a://{x}`` and ``A://{y}`` are the same."""
    return _UNNAMED.sub(lambda found: re.sub(r"\w[\w.]*", "_", found[0]), normalise(address))


def normalise(template: str) -> str:
    """A template with its literal text normalised as a URI is."""
    first, *rest = _EXPRESSION.split(template)
    return uris.normalise(first) + "".join(
        uris.normalise_escapes(part) if index % 2 else part for index, part in enumerate(rest)
    )


def without_query(uri: str) -> str:
    """A URI up to its query or fragment."""
    return uri.partition("?")[0].partition("#")[0]


def sample(template: str) -> str:
    """An example of a template's URIs, for finding which entry would serve them."""
    return _EXPRESSION.sub(lambda found: "" if found[0][1] in "#./;?&" else "_", template)


class Template:
    """A parsed URI template. Raises ``ValueError`` with the cause if it is not one.

    With ``mount``, a closing ``{+variable}`` is the rest of the URI, query and fragment included.
    """

    __slots__ = (
        "_anchor",
        "_folded",
        "_forms",
        "_reserved",
        "prefix",
        "rank",
        "required",
        "rest",
        "text",
    )

    def __init__(self, template: str, mount: bool = False) -> None:
        # Importing the SDK takes a second, which django.setup() must not pay.
        from mcp.shared.uri_template import UriTemplate

        variables = UriTemplate.parse(template).variables
        if not variables:
            raise ValueError(
                'A URI template needs a variable, as in "docs://{name}". '
                "For a fixed URI, add a resource."
            )
        uris.check(template.partition("{")[0])
        uris.check(_EXPRESSION.sub("", template))
        self.text = text = normalise(template)
        literals = _EXPRESSION.split(text)[::2]
        self.prefix = literals[0]
        self._folded: Template | None = None
        self._anchor = max(literals[1:], key=len)
        self._reserved = {each.name for each in variables if each.operator in ("+", "#")}
        self.required = [each.name for each in variables if each.operator in ("", "+")]
        is_open = mount and not literals[-1] and variables[-1].operator == "+"
        self.rest = variables[-1].name if is_open else None
        # More literal text wins; then the template that cannot span segments.
        self.rank = (-sum(map(len, literals)), len(self._reserved), len(variables), text)
        # An undefined variable expands to nothing, so "k://{kind}{/ns}" covers "k://pods".
        self._forms = [UriTemplate.parse(text)]
        while found := _OPTIONAL_END.search(text):
            text = text[: found.start()] + (found[2] or "")
            self._forms.append(UriTemplate.parse(text))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and other.text == self.text

    def __hash__(self) -> int:
        return hash(self.text)

    @property
    def variables(self) -> list[str]:
        """The names of the variables, in order."""
        return self._forms[0].variable_names

    def match(self, uri: str) -> Params | None:
        """The decoded variables, if the normalised URI fits. A missing variable is absent."""
        if self.rest is not None and (head := without_query(uri)) != uri:
            found = self.match(head)
            return found and found | {self.rest: f"{found[self.rest]}{unquote(uri[len(head) :])}"}
        if self._anchor in uri:
            for form in self._forms:
                # Callers limit a URI's length, and a prompt's may pass the SDK's own limit.
                if (params := form.match(uri, max_uri_length=len(uri))) is not None:
                    return params
        return None

    def expand(self, params: Mapping[str, str | Sequence[str]]) -> str:
        """The normalised URI that matches back to these variables."""
        # {+path} would pass "?", "#" and "%" through, and name another resource.
        escaped = {
            name: quote(value) if name in self._reserved and isinstance(value, str) else value
            for name, value in params.items()
        }
        if self.rest is not None and self.rest in params:
            escaped[self.rest] = params[self.rest]
        return self._forms[0].expand(escaped)

    def folded(self) -> "Template":
        """This template with its literal text's escapes and slashes as ``uris.fold`` has them."""
        if self._folded is None:
            decoded = _STRUCTURAL_ESCAPE.sub(lambda found: chr(int(found[1], 16)), self.text)
            text = _SLASHES.sub(lambda found: found[1] or "/", decoded)
            self._folded = self if text == self.text else Template(text, self.rest is not None)
        return self._folded
