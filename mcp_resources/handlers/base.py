"""The class that a resource type extends."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

    from mcp_resources.handlers.context import ReadContext
    from mcp_resources.protocol.fields import Metadata


class _NoConfig(BaseModel):
    model_config = ConfigDict(defer_build=True)


class ResourceHandler:
    """Reads the entries of one type. Implement ``read``; the rest is optional.

    One instance serves every entry and caller, on many threads. The methods that take ``ctx``
    may be ``def`` or ``async def``. ``definition`` is the entry's ``Definition``.
    """

    Config: ClassVar[Any] = _NoConfig
    """A pydantic model. It becomes the admin form and the API's validation."""

    shared: ClassVar[bool] = False
    """Content and listings are the same for every caller, so one cached copy serves all."""

    static: ClassVar[bool] = False
    """Content depends on the version and the URI alone, so it is cached until they change."""

    finite: ClassVar[bool] = False
    """With ``static``: a template serves a fixed set of URIs, so each is cached as a resource is.
    Its ``fingerprint`` holds across versions, so a publish notifies only those that changed."""

    derived: ClassVar[bool] = False
    """Who may see the content depends on other entries, so a change to any drops the cache."""

    blocking: ClassVar[bool] = True
    """Set to False if the ``def`` methods do no I/O. They then run without a thread."""

    asks: ClassVar[bool] = False
    """``read`` may call ``ctx.ask``."""

    mounts: ClassVar[bool] = False
    """A template stands for another server's URIs: its closing ``{+variable}`` takes a query and
    a fragment too, and ``list`` may give children whose URIs are templates."""

    direct_fetch: ClassVar[bool] = False
    """Clients can fetch this type's ``https`` URIs from the web themselves."""

    code_owned: ClassVar[bool] = False
    """The site's code defines the entries. Operators have only their tags, access and status."""

    content_field: ClassVar[str | None] = None
    """The config's field that holds the content itself, as text or a ``File``. Search indexes it,
    so every caller who may read the entry must be allowed to see all of it."""

    indexed: ClassVar[bool] = False
    """Search copies the content of this type's entries, unless an entry's ``indexed`` says not."""

    index_interval: ClassVar[float] = 3600
    """Seconds between the indexer's looks at the back end."""

    cites: ClassVar[bool] = False
    """``index`` gives titles and pages to cite, which ``fetch`` and a match by name use too."""

    files_field: ClassVar[str | None] = None
    """The config's field of ``Files``, if operators may upload and edit those."""

    fetched_fields: ClassVar[tuple[str, ...]] = ()
    """The config's keys that a sync fills. No form, export or API reply has them."""

    followable: ClassVar[bool] = False
    """A data source can follow a template of this type, which must extend ``FileHandler``."""

    data_source_role: ClassVar[Literal["documents", "figures"] | None] = None
    """What this type serves of data sources. Search links its hits in them to such templates."""

    references: ClassVar[Mapping[str, tuple[Any, str]]] = {}
    """The config's fields that name something with an owner: its model, and the column of the
    name. An operator is not offered another team's, and cannot name it."""

    timeout: ClassVar[float | None] = None
    """Seconds that a call may take, if that is less than the server and the entry allow."""

    # Set by @register.
    type: ClassVar[str]
    label: ClassVar["StrOrPromise"]
    description: ClassVar["StrOrPromise"]

    def read(self, ctx: "ReadContext") -> Any:
        """Return text, bytes, a value for JSON, a ``Content`` or ``Contents``."""
        raise NotImplementedError

    def list(self, ctx: "ReadContext") -> Any:
        """Return or yield a ``Child`` for each resource under a template."""
        return ()

    def list_after(self, ctx: "ReadContext", key: str | None, limit: int) -> Any:
        """In place of ``list``: give ``(key, Child)`` for the ``limit`` resources after a key.

        Keys are text, in any fixed order. None is the start, and fewer than ``limit`` the end.
        """
        return ()

    def list_fingerprint(self, ctx: "ReadContext") -> Any:
        """A value that differs when what ``list_after`` gives does, and costs less than a walk."""
        return None

    def list_audience(self, ctx: "ReadContext") -> Hashable:
        """A value that is equal for callers to whom ``list_after`` gives the same.

        It runs on the event loop, so it must be a ``def`` that does no I/O.
        """
        return ctx.principal

    def index(self, ctx: "ReadContext", only: Mapping[str, dict[str, Any]] | None) -> Any:
        """In place of ``list``, for search: a ``Child`` or ``Searchable`` for each resource.

        ``only`` is None for all of them, or else has the variables of each URI that is wanted.
        With ``ctx.indexing``, give every caller's. Without, give only what this caller can read.
        """
        return ()

    def skills(self, ctx: "ReadContext") -> Any:
        """Return or yield each ``Skill`` among what ``list`` gives. It is kept for the version."""
        return ()

    def complete(self, ctx: "ReadContext", variable: str, value: str) -> Any:
        """Return or yield strings for a variable that the user has typed ``value`` of."""
        return ()

    def exists(self, ctx: "ReadContext") -> Any:
        """Whether this URI exists for the caller, who otherwise gets no notifications for it.

        Raising ``NotFound`` is the same as returning False.
        """
        return True

    def fingerprint(self, ctx: "ReadContext") -> Any:
        """A value that differs when this caller's content does, or None if that is not known.

        Where callers get different content from one URI, each then hears only of its own.
        """
        return None

    def on_subscribe(self, ctx: "ReadContext") -> Any:
        """A client subscribes. Raise ``NotFound`` or ``ReadError`` to refuse."""

    def on_unsubscribe(self, ctx: "ReadContext") -> Any:
        """A subscription ends, for whatever reason. ``ctx`` is the one of ``on_subscribe``."""

    def check(self, definition: Any) -> None:
        """Raise ``InvalidConfig`` if this entry cannot be published or previewed."""

    def describe(self, definition: Any) -> "Metadata | None":
        """Defaults for the fields that the operator left empty. Called on publishing."""
        return None

    def permissions(self, config: Any) -> Iterable[str]:
        """The Django permissions that an operator needs to save, preview or publish a config."""
        return ()

    def load(self, config: Any) -> Any:
        """Fetch what many reads need, on a thread. Calls get the result as ``ctx.loaded``."""
        return None

    def back_end(self, config: Any) -> Hashable:
        """A key for this entry's back end. Entries with the same key share a limit on threads."""
        return None

    def for_entry(self, address: str) -> "ResourceHandler | None":
        """The handler of one entry, for a type whose code varies by entry. None if it is gone."""
        return self

    def is_indexed(self, indexed: bool | None) -> bool:
        """Whether content is searched, given an entry's ``indexed``. None is the default."""
        by_default = bool(self.indexed or self.content_field or self.data_source_role)
        return by_default if indexed is None else indexed

    def without_fetched(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """A config's JSON as operators write it."""
        return {key: value for key, value in config.items() if key not in self.fetched_fields}

    @property
    def enumerates(self) -> bool:
        """Whether the indexer can find out what is under a template."""
        return any(map(self.implements, ("index", "list", "list_after")))

    def implements(self, method: str) -> bool:
        """Whether this type overrides an optional method."""
        return getattr(self.__class__, method) is not getattr(ResourceHandler, method)
