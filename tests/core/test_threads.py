"""The database connections of the worker threads."""

from django.db import connection, connections

from mcp_resources.core import threads

# SQLite has no server that could drop a connection.
__test__ = connection.vendor == "postgresql"


def test_a_lasting_connection_that_died_while_its_thread_was_idle_is_replaced(transactional_db):
    def connect_without_a_pool():
        lasting = {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": False, "OPTIONS": {}}
        connections["default"] = type(connections["default"])(connection.settings_dict | lasting)
        connections["default"]._connection_pools = {}

    def back_end():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_backend_pid()")
            return cursor.fetchone()[0]

    with threads.Pool(1, initializer=connect_without_a_pool) as worker:
        try:
            first = worker.submit(back_end).result()
            assert worker.submit(back_end).result() == first
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_terminate_backend(%s, 5000)", [first])
            assert worker.submit(back_end).result() != first
        finally:
            worker.submit(connections.close_all)
