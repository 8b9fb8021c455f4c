"""The trials. Each raises unless the answer is the documented one, and then says what it was."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson
from websockets.exceptions import ConnectionClosed

from benchmarks.limits.site import MIB, RESOURCES, TEMPLATES, Site, Wire, flood, request
from benchmarks.load import Failed, expect

Run = Callable[[Site], Awaitable[str]]


@dataclass(frozen=True)
class Trial:
    limit: str
    tried: str
    run: Run
    seconds: float
    mib: int


QUICK: list[Trial] = []
SLOW: list[Trial] = []


def trial(limit: str, tried: str, seconds: float = 1, mib: int = 16) -> Callable[[Run], None]:
    """Add a trial with its caps. One with no cap on memory runs beside the others."""
    return lambda run: (QUICK if mib else SLOW).append(Trial(limit, tried, run, seconds, mib))


def refused(reply: Any, code: int, words: str) -> str:
    if reply.get("error", {}).get("code") != code or words not in reply["error"]["message"]:
        raise Failed(f"{reply!r:.200}")
    return f'{code}, "{words}"'


def read(uri: str, **params: Any) -> dict[str, Any]:
    return request("resources/read", uri=uri, **params)


@trial("message, 4 MiB", "1 GiB declared")
async def _(site: Site) -> str:
    (client := await site.http()).begin(f"Content-Length: {1024 * MIB}")
    expect(await client.status(), 413)
    return "413"


@trial("message, 4 MiB", "chunks without end")
async def _(site: Site) -> str:
    (client := await site.http()).begin("Transfer-Encoding: chunked")
    while not client.reply.done():
        client.transport.write(b"%x\r\n%b\r\n" % (MIB, b" " * MIB))
        await asyncio.sleep(0.005)
    expect(await client.status(), 413)
    return "413"


@trial("message, 4 MiB", "a frame of 15 MiB", seconds=2, mib=96)
async def _(site: Site) -> str:
    client = await site.socket()
    with suppress(ConnectionClosed):
        await client.exchange(read("echo://a", padding="x" * 15 * MIB))
    expect(client.socket.close_code, 1009)
    return "close 1009"


@trial("message, 4 MiB", "1 KiB less", mib=64)
async def _(site: Site) -> str:
    for client in (await site.http(), await site.socket()):
        result = await client.call("resources/read", uri="echo://a", pad="x" * (4 * MIB - 1024))
        expect(result["contents"][0]["text"], "a")
    return "read, both ways"


@trial("depth, 64", "1,000,000", mib=32)
async def _(site: Site) -> str:
    deep = orjson.Fragment(b"[" * 10**6 + b"]" * 10**6)
    return refused(
        await (await site.http()).exchange(read("echo://a", a=deep)), -32600, "64 levels"
    )


@trial("depth, 64", "64")
async def _(site: Site) -> str:
    deep = orjson.Fragment(b"[" * 62 + b"]" * 62)
    await (await site.http()).call("resources/read", uri="echo://a", a=deep)
    return "read"


@trial("URI, 8 KiB", "1 MiB")
async def _(site: Site) -> str:
    reply = await (await site.socket()).exchange(read("echo://" + "é" * (MIB // 2)))
    return refused(reply, -32602, "8,192 bytes")


@trial("URI, 8 KiB", "8 KiB")
async def _(site: Site) -> str:
    name = "a" * (8192 - len("echo://"))
    expect(await (await site.http()).read(f"echo://{name}"), name)
    return "read"


@trial("list page, 1,000", f"{RESOURCES:,} resources", seconds=2)
async def _(site: Site) -> str:
    client, uris, page = await site.http(), set(), {"nextCursor": None}
    while "nextCursor" in page:
        page = await client.call("resources/list", cursor=page["nextCursor"])
        expect(len(page["resources"]) <= 1000, True)
        uris |= {each["uri"] for each in page["resources"] if each["uri"].startswith("r:")}
    expect(len(uris), RESOURCES)
    return "all, by nextCursor"


@trial("list page, 1,000", f"{TEMPLATES:,} templates")
async def _(site: Site) -> str:
    page = await (await site.http()).call("resources/templates/list")
    expect((len(page["resourceTemplates"]), page.get("nextCursor")), (TEMPLATES, None))
    return "one page"


async def fetch(site: Site, size: int) -> tuple[dict[str, Any], int]:
    arguments = {"id": f"fill://tool/{size}"}
    result = await (await site.http()).call("tools/call", name="fetch", arguments=arguments)
    expect((length := len(orjson.dumps(result).decode())) <= 40_000, True)
    return result["structuredContent"], length


@trial("tool result, 40,000", "a text of 4,000,000", mib=48)
async def _(site: Site) -> str:
    document, length = await fetch(site, 4_000_000)
    expect(document["metadata"]["nextOffset"], len(document["text"]))
    return f"{length:,}, with nextOffset"


@trial("tool result, 40,000", "a text of 19,000, sent twice")
async def _(site: Site) -> str:
    document, length = await fetch(site, 19_000)
    expect(len(document["text"]), 19_000)
    return f"{length:,}, whole"


@trial("in flight, 64", "5,000", seconds=3, mib=32)
async def _(site: Site) -> str:
    client = await site.socket()
    replies = await flood(client, "wait://over/3600", 5000, 5000 - 1064)
    (answer,) = {refused(reply, 1429, "1,064 requests waiting") for reply in replies}
    expect(await (await site.http()).read("wait://over/0"), "64")
    await client.close()
    return f"64 run; {answer}"


@trial("in flight, 64", "64")
async def _(site: Site) -> str:
    replies = await flood(await site.socket(), "wait://under/0.3", 64, 64)
    expect({int(reply["result"]["contents"][0]["text"]) for reply in replies}, set(range(64)))
    return "all run at once"


@trial("subscriptions, 1,000", "100,000", mib=32)
async def _(site: Site) -> str:
    wanted = {"resourceSubscriptions": [f"echo://{n}" for n in range(100_000)]}
    listen = request("subscriptions/listen", notifications=wanted)
    return refused(await (await site.socket()).exchange(listen), -32602, "1,000")


@trial("subscriptions, 1,000", "1,000")
async def _(site: Site) -> str:
    await (client := await site.socket()).listen(*(f"echo://{n}" for n in range(1000)))
    await client.close()
    return "all acknowledged"


@trial("rate, 1,000 and 10,000", "30,000 at once", seconds=10)
async def _(site: Site) -> str:
    token, started = site.tokens[-1], time.perf_counter()
    replies = await flood(await site.socket(), "echo://a", 30_000, 30_000)
    errors = [reply for reply in replies if "error" in reply]
    (answer,) = {refused(reply, 1429, "1000 a second") for reply in errors}
    expect(30_000 - len(errors) <= 10_000 + 1000 * (time.perf_counter() - started), True)

    async def until_refused() -> None:
        client = await Wire.open(site.port, [token])
        while "result" in await client.exchange(read("echo://a")):
            pass
        expect((await client.status(), client.retry_after), (429, b"1"))

    await asyncio.gather(*(until_refused() for _ in range(8)))
    return f"{answer}; 429, Retry-After"


@trial("rate, 1,000 and 10,000", "10,000 at once", seconds=5)
async def _(site: Site) -> str:
    replies = await flood(await site.socket(), "echo://a", 10_000, 10_000)
    expect({reply["result"]["contents"][0]["text"] for reply in replies}, {"a"})
    return "all read"


async def import_aliases(site: Site, text: str, status: int) -> Any:
    headers = {"Content-Type": "application/yaml"}
    reply = await site.api.post("import/?dryRun=true", content=text, headers=headers)
    expect(reply.status_code, status)
    return reply.json()


@trial("YAML aliases, 20x and 4 MB", "10^30 values")
async def _(site: Site) -> str:
    levels = (f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(30))
    reply = await import_aliases(site, "a0: &a0 x\n" + "".join(levels), 400)
    expect("aliases expand the file" in str(reply), True)
    return '400, "aliases expand the file"'


@trial("YAML aliases, 20x and 4 MB", "100 kB to 6 MB", seconds=2, mib=48)
async def _(site: Site) -> str:
    texts = ["&text " + "x" * 100_000, *["*text"] * 59]
    entry = "- {uri: 'y://%d', name: y, type: text, config: {text: %s}}\n"
    file = "resources:\n" + "".join(entry % each for each in enumerate(texts))
    expect(len((await import_aliases(site, file, 200))["changes"]), 60)
    return "60 entries"


def document(name: str, words: str = "") -> Run:
    async def run(site: Site) -> str:
        found = await site.index(name)
        if found["state"] != ("failed" if words else "indexed") or words not in found["error"]:
            raise Failed(found)
        return f'failed, "{words}"' if words else "indexed"

    return run


trial("unpacked, 256 MiB", "1 GiB", 5, 128)(document("over.docx", "268,435,456 bytes"))
trial("unpacked, 256 MiB", "255 MiB of tags", 5, 128)(document("tags.docx", "2,097,152 tags"))
trial("unpacked, 256 MiB", "an attachment of 255 MiB", 8, 128)(document("under.docx"))
trial("pixels, 64,000,000", "100,000 by 100,000", 5, 128)(document("over.png", "64,000,000"))
trial("pixels, 64,000,000", "8,000 by 8,000", 10, 512)(document("under.png"))


@trial("content, 32 MiB", "a file of 4 GiB")
async def _(site: Site) -> str:
    reply = await (await site.http()).exchange(read("file://over.txt"))
    return refused(reply, -32603, "33,554,432 bytes")


@trial("content, 32 MiB", "1 KiB less", seconds=3, mib=256)
async def _(site: Site) -> str:
    expect(len(await (await site.http()).read("file://under.txt")), 32 * MIB - 1024)
    return "read"


async def kept(site: Site, name: str, count: int) -> list[bool]:
    """Read texts of 1 MiB. Are the first and the last then served as they were?"""
    client, uris = await site.http(), [f"fill://{name}-{n}/{MIB}" for n in range(count)]
    starts = [(await client.read(uri))[:20] for uri in uris]
    return [(await client.read(uris[n]))[:20] == starts[n] for n in (0, -1)]


@trial("content cache, 128 MiB", "640 MiB", seconds=10, mib=160)
async def _(site: Site) -> str:
    expect(await kept(site, "over", 640), [False, True])
    return "the oldest went"


@trial("content cache, 128 MiB", "126 MiB more", seconds=3, mib=32)
async def _(site: Site) -> str:
    expect(await kept(site, "under", 126), [True, True])
    return "all of it kept"


@trial("read, 30 s", "an hour", seconds=31, mib=0)
async def _(site: Site) -> str:
    reply = await (await site.socket()).exchange(read("wait://hour/3600"))
    return refused(reply, -32603, "30 seconds")


@trial("read, 30 s", "29 s", seconds=31, mib=0)
async def _(site: Site) -> str:
    expect(await (await site.socket()).read("wait://slow/29"), "0")
    return "read"


async def trickle(site: Site, seconds: int) -> int:
    """Send a ping after a space each second, and return the status."""
    ping = b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}'
    (client := await site.http()).begin(f"Content-Length: {seconds + len(ping)}")
    for piece in [*[b" "] * seconds, ping]:
        client.transport.write(piece)
        if (await asyncio.wait([client.reply], timeout=1))[0]:
            break
    return await client.status()


@trial("slow sender, 30 s", "a byte a second for an hour", seconds=35, mib=0)
async def _(site: Site) -> str:
    expect(await trickle(site, 3600), 408)
    return "408"


@trial("slow sender, 30 s", "for 28 s", seconds=31, mib=0)
async def _(site: Site) -> str:
    expect(await trickle(site, 28), 200)
    return "200"
