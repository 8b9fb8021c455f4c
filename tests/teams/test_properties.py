"""Two teams act at random, by the admin and the API, and neither reaches the other's things.

To cover another action, add a function with ``@move``. To check another rule after every move,
add one with ``@invariant``.
"""

import json
import random
import re
from collections import Counter, defaultdict

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from mcp_resources.actions.entries import due_versions
from mcp_resources.catalogue.snapshot import Snapshot
from mcp_resources.models import (
    Collection,
    Connection,
    DataSource,
    Entry,
    ScheduledVersion,
    Tag,
    Version,
)
from tests.support import admin_forms
from tests.support.admin_forms import ROOT
from tests.teams.operators import Operator, text_entry

SEED, STEPS = 1, 110
MOVES, INVARIANTS = [], []

# The path of each model in the admin and in the API.
PATHS = {
    Collection: ("collection", "collections"),
    Connection: ("connection", "connections"),
    DataSource: ("datasource", "datasources"),
    Tag: ("tag", "tags"),
    "resource": ("resource", "resources"),
    "template": ("resourcetemplate", "templates"),
}


def move(function):
    MOVES.append(function)
    return function


def invariant(function):
    INVARIANTS.append(function)
    return function


def paths(obj):
    return PATHS[obj.kind if isinstance(obj, Entry) else type(obj)]


class Turn:
    """One move of a team's member. It records what they sent, and what they were shown."""

    def __init__(self, rng, team, other):
        self.rng, self.team, self.other = rng, team, other
        self.operator, self.sent, self.shown = team.member, [], []
        self.before = team.state(), other.state()

    def either(self):
        """Mostly the member's own team, so that its things keep changing."""
        return self.rng.choice([self.team, self.team, self.other])

    def pick(self, *models):
        """An object of either team. If that has none, the team's first resource."""
        team, model = self.either(), self.rng.choice(models)
        key = "name__startswith" if model is Tag else "owner__name"
        rows = list(model.objects.filter(**{key: team.name}).order_by("pk"))
        return self.rng.choice(rows) if rows else team.resource

    def word(self):
        return f"{self.team.name}-{self.rng.randrange(10**6)}"

    def address(self):
        fresh = f"docs://{self.word()}"
        inside = f"docs://{self.either().name}-area/{self.word()}"
        return self.rng.choice([fresh, inside, inside + "/{x}", self.either().resource.address])

    def tag(self):
        return self.rng.choice([self.word(), f"{self.either().name}-tag"])

    def api(self, method, path, body=None):
        self.sent.append(json.dumps(body))
        return self._note(self.operator.api.send(method, path, body))

    def get(self, path):
        return self._note(self.operator.admin.get(ROOT + path))

    def post(self, path, values):
        self.sent.append(repr(values))
        return self._note(self.operator.admin.post(ROOT + path, values, follow=True))

    def submit(self, path, /, **values):
        """Send a form, even one whose page was refused."""
        page = self.get(path)
        return self.post(
            path, (admin_forms.inputs(page) if page.status_code == 200 else {}) | values
        )

    def _note(self, response):
        assert response.status_code < 500
        self.shown.append(response.content.decode(errors="replace"))
        return response


@move
def add_an_entry_by_api(turn):
    entry = text_entry(
        turn.address(), tags=[turn.tag()], status=turn.rng.choice([None, "published"])
    )
    if turn.rng.random() < 0.3:
        entry["owner"] = turn.either().name
    turn.api("POST", "resources/" if "uri" in entry else "templates/", entry)


@move
def add_an_entry_by_form(turn):
    address = turn.address()
    path = "resourcetemplate/add/" if "{" in address else "resource/add/"
    text = {"config-text-text": turn.word()}
    turn.submit(path, address=address, name="entry", tags=turn.tag(), _publish="1", **text)


@move
def upload_a_file(turn):
    file = SimpleUploadedFile(f"{turn.either().name}-page", b"uploaded")
    turn.submit("resource/upload/", uploads=file, uri_prefix="docs://", replace="on")


@move
def add_a_collection(turn):
    turn.api("POST", "collections/", {"slug": turn.word(), "tags": [turn.tag()]})


@move
def name_a_connection_or_source(turn):
    team = turn.either()
    type, config = turn.rng.choice(
        [
            ("http", {"url": "/x", "connection": team.connection.name}),
            ("datasource", {"source": team.source.slug}),
        ]
    )
    address = f"docs://{turn.word()}/{{+path}}"
    turn.api("POST", "templates/", text_entry(address, type=type, config=config))


@move
def change_by_api(turn):
    obj = turn.pick(Entry, Entry, Collection, Connection, DataSource, Tag)
    fields = {
        Connection: [{"path": turn.word()}, {"owner": turn.either().name}],
        Tag: [{"name": turn.word()}],
    }.get(type(obj)) or [
        {"title": turn.word()},
        {"tags": [turn.tag()]},
        {"owner": turn.either().name},
        {"access": {"visibility": "public"}},
    ]
    turn.api("PATCH", f"{paths(obj)[1]}/{obj.pk}/", turn.rng.choice(fields))


@move
def change_by_form(turn):
    obj = turn.pick(Entry, Collection, Connection, DataSource)
    values = {"title": turn.word(), "path": turn.word(), "tags": turn.tag()}
    turn.submit(f"{paths(obj)[0]}/{obj.pk}/change/", owner=turn.either().name, **values)


@move
def act_by_api(turn):
    obj = turn.pick(Entry, Entry, DataSource)
    verb = turn.rng.choice(["publish", "retire", "rollback"])
    turn.api("POST", f"{paths(obj)[1]}/{obj.pk}/{verb}/", {"version": "1"})


@move
def act_on_a_selection(turn):
    objects = [turn.pick(Entry) for _ in range(3)]
    actions = ["publish", "retire", "tag", "untag", "restrict", "reassign", "delete_selected"]
    selection = {"_selected_action": [each.pk for each in objects], "_answered": "1"}
    answers = {"tags": turn.tag(), "visibility": "public", "owner": turn.either().name}
    action = {"action": turn.rng.choice(actions), "select_across": int(turn.rng.random() < 0.1)}
    turn.post(f"{paths(objects[0])[0]}/", selection | answers | action)


@move
def delete(turn):
    obj = turn.pick(Entry, Collection, Connection, DataSource, Tag)
    if turn.rng.random() < 0.5:
        turn.api("DELETE", f"{paths(obj)[1]}/{obj.pk}/")
    else:
        turn.submit(f"{paths(obj)[0]}/{obj.pk}/delete/", post="yes")


@move
def merge_tags(turn):
    turn.api("POST", f"tags/{turn.pick(Tag).pk}/merge/", {"into": turn.tag()})


@move
def import_a_file(turn):
    team = turn.either()
    section = turn.rng.choice(
        [
            {"resources": [text_entry(team.resource.address, title=turn.word())]},
            {
                "resources": [
                    text_entry(f"docs://{team.name}-area/{turn.word()}", tags=[turn.tag()])
                ]
            },
            {"collections": [{"slug": team.collection.slug, "title": turn.word()}]},
            {
                "connections": [
                    {"name": team.connection.name, "scheme": "https", "host": "a.invalid"}
                ]
            },
            {"dataSources": [{"slug": team.source.slug, "title": turn.word()}]},
        ]
    )
    turn.api("POST", "import/?force=true&publish=true", {"format": 2, **section})


@move
def look_around(turn):
    pages = ["usage/", "resource/who-sees-what/", "resource/export/", "datasource/add/"]
    turn.get(turn.rng.choice(pages))
    in_admin, in_api = turn.rng.choice(list(PATHS.values()))
    turn.get(f"{in_admin}/")
    turn.api("GET", turn.rng.choice([f"{in_api}/", "export/"]))


def review(turn, entry, verb):
    if turn.rng.random() < 0.5:
        turn.api("POST", f"{paths(entry)[1]}/{entry.pk}/{verb}/", {"comment": turn.word()})
    else:
        page = f"{paths(entry)[0]}/{entry.pk}/review/"
        turn.submit(page, comment=turn.word(), **{f"_{verb}": "1"})


@move
def edit_and_submit(turn):
    entry = turn.pick(Entry)
    start = turn.rng.choice([None, None, "2990-01-01T00:00:00Z"])
    turn.api("PATCH", f"{paths(entry)[1]}/{entry.pk}/", {"title": turn.word(), "publishAt": start})
    review(turn, entry, "submit")


@move
def decide(turn):
    waiting = list(Entry.objects.exclude(submitted_digest="").order_by("pk"))
    entry = turn.rng.choice(waiting) if waiting else turn.pick(Entry)
    review(turn, entry, turn.rng.choice(["approve", "approve", "reject"]))


@move
def let_time_pass(turn):
    Entry.objects.filter(owner__name=turn.team.name, is_scheduled=True).update(
        publish_at=timezone.now()
    )
    due_versions.publish_due()


@invariant
def the_other_teams_things_are_unchanged(turn):
    assert turn.other.state() == turn.before[1]


@invariant
def nothing_of_the_other_team_was_shown(turn):
    def words(texts):
        return set(re.findall(rf"{turn.other.name}-\w+", " ".join(texts)))

    # A tag that nothing has belongs to no team, and nor does one that the member's things have.
    theirs = Tag.objects.exclude(entries=None, collections=None)
    for relation in ("entries", "collections"):
        theirs = theirs.exclude(**{f"{relation}__owner__name": turn.team.name})
    open_words = [tag.name for tag in Tag.objects.exclude(pk__in=theirs)]
    # The member's own things may hold a word of the other team's that they once typed.
    assert words(turn.shown) <= words([*turn.sent, repr(turn.before[0]), *open_words])


@invariant
def no_entry_takes_the_other_teams_addresses(turn):
    addresses = Snapshot.load().addresses
    own = set(Entry.objects.filter(owner__name=turn.team.name).values_list("pk", flat=True))
    area = f"docs://{turn.other.name}-area/"
    if Entry.objects.filter(address=area + "{+path}", owner__name=turn.other.name).exists():
        live = [*addresses.exact.values(), *addresses.templates.values()]
        assert not [e.key for e in live if e.id in own and e.key.startswith(area)]


@invariant
def no_entry_is_in_the_other_teams_collection_or_uses_its_things(turn):
    own = Entry.objects.filter(owner__name=turn.team.name)
    assert not own.filter(tags__collections__owner__name=turn.other.name).exists()
    if Connection.objects.filter(pk=turn.other.connection.pk).exists():
        assert not own.filter(config__connection=turn.other.connection.name).exists()


class Authorship:
    """Who has changed each draft, worked out from the moves and not from the history."""

    def __init__(self):
        self.authors, self.reviewed = defaultdict(set), 0
        self.drafts, self.released = self._state()

    def _state(self):
        tables = (Version, ScheduledVersion)
        released = {row for model in tables for row in model.objects.values_list("entry", "digest")}
        return dict(Entry.objects.values_list("pk", "digest")), released

    def check(self, operator):
        """No unreviewed edit goes live, or is scheduled."""
        drafts, released = self._state()
        for pk, digest in released - self.released:
            if Entry.objects.get(pk=pk).address.startswith("knowledge:"):
                continue  # The site itself publishes these, with the first data source.
            assert digest == self.drafts.get(pk)
            assert operator not in self.authors.pop(pk)
            self.reviewed += 1
        for pk, digest in drafts.items():
            if (pk, digest) in released:
                self.authors.pop(pk, None)
            elif digest != self.drafts.get(pk):
                self.authors[pk].add(operator)
        self.drafts, self.released = drafts, released


def test_no_unreviewed_edit_goes_live(ruby, jade, configure):
    configure(REQUIRE_REVIEW=True)
    rng, authorship = random.Random(SEED), Authorship()
    reviewers = {team: Operator(f"reviewer-of-{team.name}", team.name) for team in (ruby, jade)}
    publishing = [add_an_entry_by_api, add_an_entry_by_form, act_by_api, act_on_a_selection]
    moves = [*publishing, import_a_file, let_time_pass, *[edit_and_submit, decide, decide] * 3]
    for step in range(STEPS):
        turn, act = Turn(rng, *rng.sample([ruby, jade], 2)), rng.choice(moves)
        if rng.random() < (0.2 if act is edit_and_submit else 0.6):
            turn.operator = reviewers[turn.team]
        print(step, turn.operator.user, act.__name__)
        act(turn)
        authorship.check(turn.operator)
        for check in INVARIANTS:
            check(turn)
    # Refusing everything would pass the checks too.
    assert authorship.reviewed >= 3


def test_neither_team_sees_or_changes_the_others_things(ruby, jade):
    rng, effects = random.Random(SEED), Counter()
    for step in range(STEPS):
        turn, act = Turn(rng, *rng.sample([ruby, jade], 2)), rng.choice(MOVES)
        print(step, turn.team.name, act.__name__)
        act(turn)
        for check in INVARIANTS:
            check(turn)
        effects[act] += turn.team.state() != turn.before[0]
    # Refusing everything would pass the checks too.
    assert effects.total() > STEPS / 6
    assert len(+effects) > len(MOVES) / 2
