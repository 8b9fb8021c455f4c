"""The site's ``SEARCH_MODEL``: load it in the background, use it, and record why it failed."""

import hashlib
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from django.db import DatabaseError, connections
from django.utils import timezone

from mcp_resources.core import conf
from mcp_resources.models import SearchModelFailure
from mcp_resources.search.engine import passages
from mcp_resources.search.engine.segments import Array

if TYPE_CHECKING:
    from mcp_resources.search.engine.encoder import Encoder

logger = logging.getLogger(__name__)

# A model reads only the start of a text, so a long passage has a vector for each window.
WINDOW_CHARACTERS = 1200
CONTEXT_CHARACTERS = 200
RETRY_SECONDS = 60
# A model that is on this machine loads within this time. No search waits past it, for a download.
LOAD_SECONDS = 2
# A vector is stored as bytes. No component of a unit vector with hundreds of them comes near 0.5.
SCALE = 254


class Question(NamedTuple):
    """A query to the model. The product of its vector and a stored one is their similarity."""

    vector: Array
    floor: float
    """The least similarity that counts as a match."""
    familiarity: float
    """How well the model knows the query's language, up to 1."""


class Model:
    """One attempt to load a model and use it. After a failure, another attempt takes its place."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.failed_at: float | None = None
        self._encoder: Encoder | None = None
        self._started = time.monotonic()
        self._loading = threading.Thread(target=self._load, name="mcp-model", daemon=True)
        self._loading.start()

    def wait(self, patiently: bool) -> bool:
        """Whether it is ready, once it has loaded or has had ``LOAD_SECONDS`` to."""
        self._loading.join(None if patiently else self._started + LOAD_SECONDS - time.monotonic())
        return self._encoder is not None and self.failed_at is None

    @property
    def digest(self) -> str:
        """What marks the vectors that it made. Other weights under the same name have another."""
        assert self._encoder is not None
        return name_digest(self.name) + self._encoder.digest[:8]

    def of_query(self, text: str) -> Question | None:
        """What the model makes of a query, or None if it fails."""
        assert self._encoder is not None
        with self._recording_failure():
            vector = self._encoder.of_query(text) / SCALE
            return Question(vector, self._encoder.floor, self._encoder.familiarity(text))
        return None

    def of_passage(self, title: str, about: str, passage: passages.Passage) -> bytes | None:
        """A passage's vectors as they are stored, or None if the model fails."""
        assert self._encoder is not None
        # One link's address can take more of the model's tokens than a paragraph does.
        body = " ".join(f"{about} {passages.as_shown(passage.text)}".split())
        windows = [text for _, text in passages.split(body, WINDOW_CHARACTERS)] or [""]
        context = ". ".join(filter(None, [title, *passage.headings.splitlines()]))
        with self._recording_failure():
            texts = (f"{context[:CONTEXT_CHARACTERS]}\n{window}" for window in windows)
            vectors = np.array([self._encoder.of_passage(text) for text in texts])
            return bytes(np.rint(vectors * SCALE).clip(-127, 127).astype(np.int8).data)
        return None

    def _load(self) -> None:
        with self._recording_failure():
            try:
                from mcp_resources.search.engine.encoder import Encoder
            except ImportError as error:
                raise ImportError(f"Install django-mcp-resources[semantic]: {error}") from error
            self._encoder = Encoder(self.name)
            with suppress(DatabaseError):
                if (failures := SearchModelFailure.objects.all()).exists():
                    failures.delete()
        connections.close_all()

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failed_at = time.monotonic()
            cause = " ".join(str(error).split()) or type(error).__name__
            logger.warning("SEARCH_MODEL %s failed. Search is by words alone: %s", self.name, cause)
            with suppress(DatabaseError):
                SearchModelFailure.objects.update_or_create(
                    model=name_digest(self.name), defaults={"cause": cause, "at": timezone.now()}
                )


_model: Model | None = None
_choosing = threading.Lock()


def ready(patiently: bool = False) -> Model | None:
    """The site's model, if it has one that works. The first call starts to load it."""
    global _model
    if not (name := configured()):
        return None
    with _choosing:
        model, pause = _model, 0 if patiently else RETRY_SECONDS
        is_due = model and model.failed_at and time.monotonic() >= model.failed_at + pause
        if model is None or model.name != name or is_due:
            model = _model = Model(name)
    return model if model.wait(patiently) else None


def uses_meaning() -> bool:
    """Whether the site has a model that has not failed in this process. It makes no query."""
    name = configured()
    return bool(name) and not (_model and _model.name == name and _model.failed_at)


def configured() -> str:
    """The name or the folder of the site's model, or an empty string."""
    return str(conf.current().SEARCH_MODEL or "")


def name_digest(name: str) -> str:
    """What the digest of any model with this name starts with."""
    return hashlib.sha256(name.encode()).hexdigest()[:8]
