"""How a burst of callers shares work, and leaves the event loop to others."""

import asyncio

from mcp_resources.core.singleflight import SingleFlight
from mcp_resources.core.turns import Turns


def test_callers_who_come_after_work_began_share_the_next_piece():
    async def run():
        flight, rows, fetched, begun = SingleFlight(), ["old"], [], asyncio.Event()

        async def fetch():
            fetched.append(found := list(rows))
            begun.set()
            await asyncio.sleep(0.01)
            return found

        first = asyncio.create_task(flight.join_next("key", fetch))
        await begun.wait()
        rows.append("new")
        later = await asyncio.gather(*(flight.join_next("key", fetch) for _ in range(5)))
        return await first, later, len(fetched)

    assert asyncio.run(run()) == (["old"], [["old", "new"]] * 5, 2)


def test_work_that_hangs_does_not_hold_up_the_next_caller():
    async def run():
        flight, begun = SingleFlight(), asyncio.Event()

        async def hang():
            begun.set()
            await asyncio.Future()

        stuck = asyncio.create_task(flight.join_next("key", hang))
        await begun.wait()
        result = await asyncio.wait_for(flight.join_next("key", lambda: asyncio.sleep(0, 7)), 10)
        return result, stuck.done()

    assert asyncio.run(run()) == (7, False)


def test_other_work_runs_between_the_steps_of_a_burst():
    async def run():
        turns, order = Turns(), []

        async def step():
            await turns.wait()
            order.append("step")
            asyncio.get_running_loop().call_soon(order.append, "other")

        await asyncio.gather(*(step() for _ in range(3)))
        return order

    assert asyncio.run(run()) == ["step", "other"] * 3
