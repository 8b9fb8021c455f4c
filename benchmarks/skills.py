"""Server CPU for ``skills/list``, beside the official SDK's with the same skills."""

import os
from pathlib import Path
from typing import Any

import uvloop

from benchmarks import corpus, harness
from benchmarks.harness import Server
from benchmarks.load import Client, Sample, expect, measure

SKILLS = 500
REFERENCES = 3
ROUNDS = 3
MAX_RATIO = 0.1


def write(folder: Path) -> None:
    for number in range(SKILLS):
        name = f"skill-{number}"
        (folder / name / "references").mkdir(parents=True)
        description = f"Does job {number} as the handbook says. Use it when someone asks for that."
        head = f"---\nname: {name}\ndescription: {description}\nlicense: MIT\n---\n"
        (folder / name / "SKILL.md").write_text(head + corpus.text(number), "utf-8")
        for part in range(REFERENCES):
            (folder / name / "references" / f"{part}.md").write_text(f"{name} {part}", "utf-8")


def sdk() -> Any:
    """The official Python SDK, in its fastest mode."""
    from mcp.extensions.skills.server import Skills
    from mcp.server.mcpserver import MCPServer

    skills = Skills(Path(os.environ["SKILLS_FOLDER"]))
    server = MCPServer("bench", log_level="WARNING", extensions=[skills])
    return server.streamable_http_app(json_response=True, stateless_http=True)


async def list_all(client: Client, serial: int) -> None:
    page = await client.call("skills/list")
    skills = list(page["skills"])
    while cursor := page.get("nextCursor"):
        page = await client.call("skills/list", cursor=cursor)
        skills += page["skills"]
    expect((len(skills), len(skills[-1]["resources"])), (SKILLS, REFERENCES + 1))


async def run(servers: list[Server], tokens: list[str]) -> list[float]:
    """The first round warms both servers up, and does not count."""
    rounds = [
        [await measure(server, list_all, tokens, connections=4) for server in servers]
        for _round in range(ROUNDS + 1)
    ]
    return [Sample.median(samples).cpu for samples in zip(*rounds[1:], strict=True)]


def main() -> None:
    with harness.scratch_site() as site:
        write(folder := site / "skills")
        harness.manage(
            "mcp_import", str(folder), "--uri-prefix", "skill://", "--skills", "--publish"
        )
        # The server would index the bundle meanwhile, which is no part of a list's cost.
        harness.manage("mcp_reindex")
        tokens = harness.tokens()
        with Server() as ours, Server("benchmarks.skills:sdk", SKILLS_FOLDER=str(folder)) as peer:
            own, other = uvloop.run(run([ours, peer], tokens))
    _name, *result = harness.at_most("skills/list", own / other, MAX_RATIO, "times")
    harness.table(
        f"Server CPU per list of {SKILLS} skills, µs",
        ["Ours", "Official SDK", "Ratio", "Target"],
        [[f"{own:,.0f}", f"{other:,.0f}", *result]],
    )
    harness.finish()


if __name__ == "__main__":
    main()
