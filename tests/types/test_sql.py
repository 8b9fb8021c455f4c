"""The ``sql`` type, on SQLite and on PostgreSQL."""

import csv
import io
import itertools
import json
import os
from contextlib import ExitStack
from urllib.parse import quote

import psycopg
import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_resources.testing import HandlerContract
from tests.support import databases
from tests.support.catalogue import publish
from tests.support.clients import RpcFailure
from tests.support.properties import joined, seeded
from tests.support.servers import free_port

TABLES = """
    CREATE TABLE city (id integer PRIMARY KEY, name text, people integer);
    INSERT INTO city VALUES (1, 'Oslo', 700), (2, 'São Paulo', 12000), (3, '=1+1', -5);
    CREATE TABLE agent (code text PRIMARY KEY);
    INSERT INTO agent VALUES ('007'), ('7'), ('100'), ('1e2'), ('20');
    CREATE TABLE auth_user (id integer PRIMARY KEY, password text);
    INSERT INTO auth_user VALUES (1, 'a-hash');
    CREATE TABLE mcp_resources_token (digest text);
"""
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.fixture(scope="module")
def lite():
    script = TABLES + "CREATE VIEW people AS SELECT * FROM auth_user;"
    with databases.sqlite_database(script) as config:
        yield config


@pytest.fixture(scope="module")
def postgres():
    if not (databases.postgres_programs() or "postgres" in os.environ.get("DATABASE_URL", "")):
        pytest.skip("PostgreSQL is not installed")
    with databases.postgres_database(TABLES + "GRANT ALL ON city, agent TO {role};") as config:
        yield config


@pytest.fixture
def attach(db, configure, monkeypatch):
    """Allow a database, and return a function that publishes a query on it."""
    # Django's test case lets through only the aliases that it knew of when it began.
    guarded = BaseDatabaseWrapper.ensure_connection
    monkeypatch.setattr(
        BaseDatabaseWrapper,
        "ensure_connection",
        lambda self: (
            guarded(self) if self.alias == "default" else self.connection or self.connect()
        ),
    )
    with ExitStack() as stack:

        def attach(config, name=None):
            name = stack.enter_context(databases.alias(name or config["ENGINE"][19:], config))
            configure(SQL_DATABASES=[name])
            return lambda address, query, **fields: publish(
                address, type="sql", config={"database": name, "query": query}, **fields
            )

        yield attach


@pytest.fixture(params=["lite", "postgres"])
def query(request, attach):
    return attach(request.getfixturevalue(request.param))


@pytest.mark.django_db
class TestContract(HandlerContract):
    type = "sql"
    address = "geo://cities/{name}"
    contents = {"geo://cities/Oslo": {"rows": [{"people": 700}], "truncated": False}}

    @pytest.fixture(autouse=True)
    def _database(self, query):
        self.config = query(self.address, "SELECT people FROM city WHERE name = %(name)s").config
        self.bad_configs = [self.config | {"query": ""}, self.config | {"database": "default"}]


def rows(client, uri):
    return json.loads(client.text(uri))["rows"]


def test_a_query_is_served_as_json(query, dial):
    query("geo://cities", "SELECT name, people FROM city WHERE name LIKE '%o' ORDER BY id; ")
    content = dial().read("geo://cities")
    assert content["mimeType"] == "application/json"
    assert json.loads(content["text"]) == {
        "rows": [{"name": "Oslo", "people": 700}, {"name": "São Paulo", "people": 12000}],
        "truncated": False,
    }


def test_any_values_reach_their_own_places_in_any_query(query, dial):
    client, serial = dial(), itertools.count()
    values = joined(*"a'\"\\;%é", "--", "%(b)s", "?1", "$1", "%%", max_size=4).filter(bool)
    # Each piece of a query, and what it gives.
    pieces = {
        "%(a)s": "{a}",
        "%(b)s /* it's */": "{b}",
        "CASE WHEN %(b)s IS NULL THEN '' ELSE %(a)s END": "{a}",
        "'%%(a)s'": "%(a)s",
        "'5% ?1 $1 '' --'": "5% ?1 $1 ' --",
        "-- \"it's\n'/*'": "/*",
    }

    @settings(seeded, max_examples=15)
    @given(st.lists(st.sampled_from(list(pieces)), min_size=2, max_size=5), values, values)
    def check(chosen, a, b):
        base = f"any://{next(serial)}"
        query(base + "/{a}/{b}", f"SELECT '' || {' || '.join(chosen)} AS text")
        wanted = "".join(map(pieces.get, chosen)).format(a=a, b=b)
        assert rows(client, f"{base}/{quote(a)}/{quote(b)}") == [{"text": wanted}]

    check()


def test_a_comment_that_is_never_closed_holds_no_variable(query):
    with pytest.raises(ValidationError, match="quotes or a comment"):
        query("geo://{id}", "SELECT 1 /* /* %(id)s")


def test_variables_are_bound_and_stay_values(query, dial):
    query("geo://city/{name}", "SELECT id FROM city WHERE name = %(name)s OR %(name)s = '%%'")
    query("geo://id/{id}", "SELECT name FROM city WHERE id = %(id)s")
    query("geo://big{?over}", "SELECT id FROM city WHERE people > coalesce(%(over)s, 1000)")
    client = dial()
    assert rows(client, "geo://city/S%C3%A3o%20Paulo") == [{"id": 2}]
    assert len(rows(client, "geo://city/%25")) == 3
    assert rows(client, "geo://id/1") == [{"name": "Oslo"}]
    assert rows(client, "geo://big") == [{"id": 2}]
    for value in ("' OR '1'='1", "x'; DROP TABLE city; --", "%(name)s", "$1", "\\"):
        assert rows(client, f"geo://city/{quote(value, safe='')}") == []


def test_an_optional_variable_can_be_tested_for_null(query, dial):
    query("db://cities{?id}", "SELECT id FROM city WHERE %(id)s is null OR id = %(id)s ORDER BY id")
    client = dial()
    assert json.loads(client.text("db://cities?id=2"))["rows"] == [{"id": 2}]
    assert json.loads(client.text("db://cities"))["rows"] == [{"id": 1}, {"id": 2}, {"id": 3}]


def test_a_variable_is_a_number_wherever_it_is_compared_with_one(query, dial):
    client = dial()
    grouped = "SELECT id FROM city GROUP BY id HAVING {} ORDER BY id"
    conditions = {
        "sum(people) > %(n)s": [1, 2],
        "%(n)s<sum(people)AND id>1": [2],
        "sum(people) /* > */ - 600 = (%(n)s)": [1],
        "sum(people) NOT BETWEEN -10 AND %(n)s": [1, 2],
        "%(n)s BETWEEN id AND people + 0": [1, 2],
        "id * 50 IN (%(n)s, 150)": [2, 3],
        "%(n)s IN (id * 100, people)": [1],
        "%(n)s IN (SELECT count(*) * 20 FROM agent)": [1, 2, 3],
        "sum(people) FILTER (WHERE id * 100 > %(n)s) > coalesce(%(n)s, 0)": [2],
        "CASE id * 50 WHEN %(n)s THEN true END": [2],
        "CASE WHEN id = 1 THEN 0 ELSE people END > %(n)s": [2],
        "people + 0 > CASE WHEN %(n)s IS NULL THEN 0 ELSE %(n)s END": [1, 2],
        "(id * 50, id) > (%(n)s, 2)": [3],
        "nullif(id * 50, %(n)s) IS NULL": [2],
        "(SELECT sum(id) * 20 FROM city HAVING sum(people) > %(n)s) > %(n)s": [1, 2, 3],
    }
    queries = {grouped.format(condition): ids for condition, ids in conditions.items()}
    totals = "SELECT id, sum(people) AS people FROM city GROUP BY id"
    queries[f"WITH t AS ({totals}) SELECT id FROM t WHERE t.people > %(n)s ORDER BY id"] = [1, 2]
    for number, (text, ids) in enumerate(queries.items()):
        query(f"geo://{number}/{{n}}", text)
        assert [row["id"] for row in rows(client, f"geo://{number}/100")] == ids, text


def test_a_variable_stays_text_wherever_it_is_compared_with_text(query, dial):
    client = dial()
    for number, side in enumerate(["code", "lower(code)", "code || ''", "max(code)"]):
        select = "SELECT code FROM agent GROUP BY code HAVING"
        query(f"same://{number}/{{n}}", f"{select} {side} = %(n)s")
        query(f"after://{number}/{{n}}", f"{select} {side} > %(n)s")
        for code in ("007", "7", "100", "1e2"):
            assert rows(client, f"same://{number}/{code}") == [{"code": code}], side
        assert rows(client, f"after://{number}/20") == [{"code": "7"}], side


def test_sqlite_compares_aliases_and_limits_by_number_and_keeps_column_names(attach, lite, dial):
    attach(lite)(
        "geo://{n}",
        """SELECT id AS "end", sum(people) AS total, sum(people) > %(n)s, %(n)s AS given FROM city
        GROUP BY id HAVING CASE WHEN end > 0 THEN total END > %(n)s LIMIT min(%(n)s, 50)""",
    )
    assert rows(dial(), "geo://01") == [
        {"end": 1, "total": 700, "sum(people) > ?1": 1, "given": "01"}
    ]


def test_sqlite_follows_a_variable_through_a_subquery(attach, lite, dial):
    query, client = attach(lite), dial()
    totals = "(SELECT id, sum(people) AS n FROM city GROUP BY id) AS t"
    for number, text in enumerate(
        [
            f"WITH p AS (SELECT %(n)s AS n) SELECT id FROM {totals}, p WHERE t.n > p.n",
            f"SELECT id FROM {totals}, (SELECT 1, coalesce(%(n)s, 0) least) WHERE least < n",
            f"SELECT id FROM {totals} WHERE n > (SELECT %(n)s)",
            "SELECT id FROM city, (SELECT %(n)s AS people) WHERE city.people > '0'",
        ]
    ):
        query(f"geo://{number}/{{n}}", f"{text} ORDER BY id")
        assert rows(client, f"geo://{number}/100") == [{"id": 1}, {"id": 2}], text


@pytest.mark.parametrize(
    ("before", "condition"),
    [
        ("", "sum(people) > coalesce(nullif(%(n)s, ''), 0)"),
        ("", "sum(people) > nullif(%(n)s, '')"),
        ("", "sum(people) > +%(n)s"),
        ("", "sum(people) > replace(%(n)s, ',', '')"),
        ("WITH p AS (SELECT %(n)s AS n)", "sum(people) > (SELECT n FROM p)"),
        ("WITH p AS (SELECT trim(%(n)s) AS n)", "sum(people) > (SELECT max(n) FROM p)"),
        ("WITH p(n) AS (VALUES (%(n)s))", "EXISTS (SELECT 1 FROM p WHERE people + 0 > n)"),
        ("WITH p(n) AS (SELECT %(n)s), q(m) AS (SELECT * FROM p)", "id * 50 <= (SELECT m FROM q)"),
        ("WITH p(n) AS (SELECT %(n)s)", "max(id) * 50 IN (SELECT n FROM p UNION SELECT 50)"),
        (
            "WITH RECURSIVE p(n) AS (SELECT %(n)s UNION ALL SELECT n + 1 FROM p WHERE n < 101)",
            "id <= (SELECT count(*) FROM p)",
        ),
    ],
)
def test_sqlite_compares_by_number_however_the_value_arrives(before, condition, attach, lite, dial):
    attach(lite)("geo://{n}", f"{before} SELECT id FROM city GROUP BY id HAVING {condition}")
    assert rows(dial(), "geo://100") == [{"id": 1}, {"id": 2}]


def test_sqlite_refuses_a_word_where_it_needs_a_number(attach, lite, dial):
    query, client = attach(lite), dial()
    query("sum://{n}", "SELECT id FROM city GROUP BY id HAVING sum(people) > %(n)s")
    query("column://{n}", "SELECT id FROM city WHERE %(n)s = 'all' OR people < %(n)s")
    query("text://{n}", "SELECT id FROM city WHERE lower(name) > %(n)s")
    for uri in ("sum://abc", "sum://1%2C000", "column://abc"):
        with pytest.raises(RpcFailure, match="is not a number"):
            client.read(uri)
    assert len(rows(client, "column://all")) == 3
    assert rows(client, "text://p") == [{"id": 2}]


@pytest.mark.parametrize(
    "text",
    [
        "SELECT n FROM (SELECT id * 50 AS n FROM city) JOIN (SELECT {} AS n) USING (n)",
        "SELECT id * 50 AS n FROM city INTERSECT SELECT {}",
        "SELECT 100 AS n WHERE ({}, 2) IN (SELECT id * 50, id FROM city)",
    ],
)
def test_sqlite_asks_for_a_cast_where_it_cannot_convert(text, attach, lite, dial):
    query = attach(lite)
    with pytest.raises(ValidationError, match="cannot tell whether a variable is a number"):
        query("geo://{n}", text.format("%(n)s"))
    query("geo://{n}", text.format("CAST(%(n)s AS numeric)"))
    assert rows(dial(), "geo://100") == [{"n": 100}]


def test_sqlite_tells_a_column_of_decimals_from_one_of_dates(attach, dial):
    script = "CREATE TABLE t (price decimal, day date); INSERT INTO t VALUES (2.5, '2025-01-02');"
    with databases.sqlite_database(script) as config:
        text = "SELECT price FROM t WHERE price > %(a)s AND day > %(b)s"
        attach(config, "typed")("t://{a}/{b}", text)
        assert rows(dial(), "t://2/2025-01-01") == [{"price": 2.5}]
        with pytest.raises(RpcFailure, match="is not a number"):
            dial().read("t://abc/2025-01-01")


def test_sqlite_still_uses_its_indexes_for_a_number(attach, dial):
    script = """
        CREATE TABLE t (n integer, bad text);
        CREATE INDEX by_n ON t (n);
        INSERT INTO t VALUES (1, 'not JSON'), (2, '"found"');
        CREATE VIRTUAL TABLE docs USING fts5(body);
        INSERT INTO docs VALUES ('in 2024');
    """
    with databases.sqlite_database(script) as config:
        query = attach(config, "indexed")
        # A scan would fail on the first row.
        query(
            "t://{n}", "SELECT bad ->> '$' AS a FROM (SELECT * FROM t) WHERE a > '' AND n = %(n)s"
        )
        query("docs://{q}", "SELECT body FROM docs WHERE docs = %(q)s")
        assert rows(dial(), "t://2") == [{"a": "found"}]
        assert rows(dial(), "docs://2024") == [{"body": "in 2024"}]


# Each value in SQL, in JSON and in CSV.
EITHER = [
    ("NULL", "null", ""),
    ("''", '""', '""'),
    ("1", "1", "1"),
    ("'1'", '"1"', '"1"'),
    ("9223372036854775807", "9223372036854775807", "9223372036854775807"),
    ("'=1'", '"=1"', "'=1"),
    ("'''=1'", '"\'=1"', "''=1"),
]
VALUES = {
    "lite": [
        ("9e999", '"Infinity"', "Infinity"),
        ("-9e999", '"-Infinity"', "-Infinity"),
        ("x'00ff'", '"AP8="', "AP8="),
        (
            "CAST(x'61e9' AS text)",
            '{"text":"a\ufffd","bytes":"Yek="}',
            '"{""text"":""a\ufffd"",""bytes"":""Yek=""}"',
        ),
    ],
    "postgres": [
        *((f"'{each}'::float", f'"{each}"', each) for each in ("NaN", "Infinity", "-Infinity")),
        ("'NaN'::numeric", '"NaN"', "NaN"),
        (f"{10**30 + 1}", f'"{10**30 + 1}"', f"{10**30 + 1}"),
        ("interval '1 month'", '"P1M"', "P1M"),
        ("interval '30 days'", '"P30D"', "P30D"),
        ("interval '1 year -2 days -00:01:02.5'", '"P1Y-2DT-1M-2.5S"', "P1Y-2DT-1M-2.5S"),
        ("interval '0'", '"PT0S"', "PT0S"),
        ("date 'infinity'", '"infinity"', "infinity"),
        ("date '0044-03-15 BC'", '"0044-03-15 BC"', "0044-03-15 BC"),
        ("timestamptz '-infinity'", '"-infinity"', "'-infinity"),
        ("timestamptz '2025-01-02 03:04Z'", '"2025-01-02T03:04:00Z"', "2025-01-02T03:04:00Z"),
        ("time '24:00'", '"24:00:00"', "24:00:00"),
        ("timetz '01:00+00:19:32'", '"01:00:00+00:19:32"', "01:00:00+00:19:32"),
        ("int4range(1, NULL)", '"[1,)"', '"[1,)"'),
        ("'empty'::daterange", '"empty"', "empty"),
        ("ARRAY['NaN'::float, NULL]", '["NaN",null]', '"[""NaN"",null]"'),
        ("ARRAY[interval '1 month']", '["P1M"]', '"[""P1M""]"'),
        ("'[0.12345678901234567890123]'::jsonb", *["[0.12345678901234567890123]"] * 2),
        ("""'"a b"'::json""", '"a b"', '"""a b"""'),
        ("'null'::jsonb", "null", "null"),
    ],
}


@pytest.mark.parametrize("database", VALUES)
def test_values_keep_their_differences_in_json_and_csv(database, request, attach, dial):
    query, client = attach(request.getfixturevalue(database)), dial()
    for number, (value, as_json, as_csv) in enumerate(EITHER + VALUES[database]):
        query(f"json://{number}", f"SELECT 0 AS a, {value} AS b")
        query(f"csv://{number}", f"SELECT 0 AS a, {value} AS b", mimeType="text/csv")
        assert f'[{{"a":0,"b":{as_json}}}]' in client.text(f"json://{number}")
        assert client.text(f"csv://{number}") == f"a,b\r\n0,{as_csv}\r\n"


def test_rows_past_the_limit_are_cut_and_the_result_says_so(query, dial, configure):
    configure(MAX_ROWS=3)
    query("geo://all", "SELECT id FROM city")
    query("geo://endless", ENDLESS + "SELECT i FROM n")
    query("geo://endless.csv", ENDLESS + "SELECT i FROM n", mimeType="text/csv")
    client = dial()
    assert json.loads(client.text("geo://all"))["truncated"] is False
    cut = json.loads(client.text("geo://endless"))
    assert cut == {"rows": [{"i": 1}, {"i": 2}, {"i": 3}], "truncated": True}
    table, note = client.call("resources/read", uri="geo://endless.csv")["contents"]
    assert table["text"] == "i\r\n1\r\n2\r\n3\r\n"
    assert "first 3 rows" in note["text"]


def test_csv_cells_that_a_spreadsheet_would_run_stay_text(query, dial):
    select = """SELECT name AS "@name", people, NULL AS gap, ' -2' AS b, 'a,"b' AS c FROM city"""
    query("geo://cities.csv", select + " WHERE id = 3", mimeType="text/csv; charset=utf-8")
    assert list(csv.reader(io.StringIO(dial().text("geo://cities.csv")))) == [
        ["'@name", "people", "gap", "b", "c"],
        ["'=1+1", "-5", "", "' -2", 'a,"b'],
    ]


@pytest.mark.parametrize("database", ["lite", "postgres"])
def test_nothing_but_one_select_of_open_tables_is_published(database, request, attach, dial):
    query = attach(request.getfixturevalue(database))
    for statement in (
        "DELETE FROM city",
        "UPDATE city SET name = 'x' RETURNING id",
        "SELECT 1; COMMIT; DELETE FROM city",
        "WITH gone AS (DELETE FROM city RETURNING id) SELECT * FROM gone",
        "CREATE TEMP TABLE t AS SELECT 1",
        "PRAGMA query_only = OFF",
        "ATTACH ':memory:' AS other",
        "VACUUM",
        "-- nothing",
        "SELECT password FROM auth_user",
        'SELECT count(*) FROM "AUTH_USER"',
        "SELECT * FROM people",
        "SELECT * FROM mcp_resources_token",
        "SELECT password FROM (SELECT 'a-hash' AS password) AS guess NATURAL JOIN auth_user",
        "SELECT * FROM pragma_database_list",
        "SELECT 'a' REGEXP 'a'",
        "SELECT * FROM missing",
    ):
        with pytest.raises(ValidationError) as refusal:
            query("geo://bad/{x}", statement)
        assert list(refusal.value.message_dict) == ["config.query"], statement
    query("geo://count", "SELECT count(*) AS n FROM city WHERE name <> 'x'")
    assert rows(dial(), "geo://count") == [{"n": 3}]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("SELECT %(other)s", 'no variable "other"'),
        ("SELECT id FROM city WHERE name LIKE '%%%(x)s%%'", "in quotes"),
        ("SELECT nmae FROM city", "nmae"),
    ],
)
def test_a_mistake_in_a_template_is_named_on_publishing(query, statement, cause):
    with pytest.raises(ValidationError, match=cause):
        query("geo://bad/{x}", statement)


def test_two_columns_cannot_share_a_name(query):
    with pytest.raises(ValidationError, match='Two columns are named "id"'):
        query("geo://bad", "SELECT id, name AS id FROM city")


def test_a_slow_query_is_stopped_and_the_next_one_runs(query, dial, configure):
    query("geo://slow/{x}", ENDLESS + "SELECT count(*) FROM n")
    query("geo://quick", "SELECT 1 AS one")
    configure(SQL_TIMEOUT=0.2)
    with pytest.raises(RpcFailure, match=r"time limit of 0\.2 seconds"):
        dial().read("geo://slow/1")
    configure(SQL_TIMEOUT=10)
    assert rows(dial(), "geo://quick") == [{"one": 1}]


def test_too_much_content_is_refused(query, dial, configure):
    configure(MAX_CONTENT_BYTES=5000, MAX_ROWS=10_000)
    query("geo://large/{x}", ENDLESS + "SELECT i FROM n")
    with pytest.raises(RpcFailure, match="limit of 5,000 bytes"):
        dial().read("geo://large/1")


def test_the_allow_list_holds_on_publishing_and_on_each_read(query, dial, configure):
    query("geo://one", "SELECT 1")
    configure(SQL_DATABASES=[])
    with pytest.raises(RpcFailure, match="SQL_DATABASES"):
        dial().read("geo://one")
    with pytest.raises(ValidationError, match="SQL_DATABASES"):
        query("geo://two", "SELECT 2")


def test_the_sites_own_tables_are_out_of_reach_on_its_own_database(server, configure):
    configure(SQL_DATABASES=["default"])
    cause = "closed to queries" if connection.vendor == "sqlite" else "can read the table"
    for table in ("auth_user", "auth_user_groups", "django_session", "mcp_resources_entry_tags"):
        config = {"database": "default", "query": f"SELECT * FROM {table}"}
        with pytest.raises(ValidationError, match=cause):
            publish("site://table", type="sql", config=config)


def test_sqlite_serves_blobs_and_table_functions(attach, lite, dial):
    attach(lite)("geo://odd", "SELECT x'FBFFFE' AS data, value FROM json_each('[7]')")
    assert rows(dial(), "geo://odd") == [{"data": "+//+", "value": 7}]


def test_postgresql_values_become_json(attach, postgres, dial):
    attach(postgres)(
        "geo://odd",
        """SELECT 1.50 AS price, date '2025-01-02' AS day, '{"a": [1]}'::jsonb AS data,
        ARRAY[1, 2] AS list, '\\xfbfffe'::bytea AS bytes, 'NaN'::float AS nan""",
    )
    (row,) = rows(dial(), "geo://odd")
    assert list(row.values()) == ["1.50", "2025-01-02", {"a": [1]}, [1, 2], "+//+", "NaN"]


def test_postgresql_tells_a_bad_variable_from_a_bad_row(attach, postgres, dial):
    query = attach(postgres)
    query("geo://id/{id}", "SELECT name::integer FROM city WHERE id = %(id)s")
    with pytest.raises(RpcFailure) as variable:
        dial().read("geo://id/one")
    with pytest.raises(RpcFailure) as row:
        dial().read("geo://id/1")
    assert (variable.value.code, row.value.code) == (-32602, -32603)
    assert "Oslo" not in row.value.message


def test_postgresql_refuses_a_role_once_it_can_become_one_that_reads_users(attach, postgres, dial):
    attach(postgres)("geo://one", "SELECT 1")
    role = postgres["USER"]
    with psycopg.connect(postgres["OWNER_URL"], dbname=postgres["NAME"], autocommit=True) as owner:
        owner.execute(f"CREATE ROLE {role}_wide ROLE {role}")
        try:
            owner.execute(f"GRANT SELECT (password) ON auth_user TO {role}_wide")
            with pytest.raises(RpcFailure, match='can read the table "auth_user"'):
                dial().read("geo://one")
        finally:
            owner.execute(f"DROP OWNED BY {role}_wide; DROP ROLE {role}_wide")


@pytest.mark.parametrize("database", ["lite", "postgres"])
def test_a_database_that_is_down_is_named_without_its_address(database, request, attach):
    gone = {"NAME": "/nowhere/gone", "PORT": free_port()}
    query = attach(request.getfixturevalue(database) | gone, f"gone-{database}")
    with pytest.raises(ValidationError, match=f'"gone-{database}" cannot be reached') as refusal:
        query("geo://one", "SELECT 1")
    assert "nowhere" not in str(refusal.value)
