"""Agent Skills that follow a repository."""

from hashlib import sha256

from mcp_resources.actions.entries import publishing
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.testing import Client
from tests.support import catalogue
from tests.support.bundles import skill
from tests.types.git.conftest import entry, report, served, sync

PDF = "\ufeff" + skill("pdf", "Café forms").replace("\n", "\r\n")


def listed():
    return Client(catalogue.user()).request("skills/list")["skills"]


def descriptions():
    return [each["frontmatter"]["description"] for each in listed()]


def test_a_commits_skills_are_served_byte_for_byte(repository, follow):
    link = ("120000", "SKILL.md")
    repository.commit({"README.md": "Hi", "skills/pdf/SKILL.md": PDF, "skills/pdf/link": link})
    follow(path="skills", skills=True)
    (pdf,), data = listed(), PDF.encode()
    digest = f"sha256:{sha256(data).hexdigest()}"
    assert pdf["resources"] == [{"uri": "book://pdf/SKILL.md", "digest": digest, "size": len(data)}]
    assert served() == {"pdf/SKILL.md": PDF}


def test_skills_follow_commits_and_rollbacks_and_outlast_a_faulty_one(repository, follow):
    repository.commit({"pdf/SKILL.md": PDF})
    first = follow(skills=True).live
    repository.commit({"pdf/SKILL.md": None, "pay/SKILL.md": skill("wages", "Pays")})
    assert (sync(), descriptions()) == ("failed", ["Café forms"])
    assert 'pay/SKILL.md: The name is "wages"' in report().failure
    repository.commit({"pay/SKILL.md": skill("pay", "Pays")})
    assert (sync(), descriptions()) == ("published", ["Pays"])
    publishing.roll_back(entry(), first, user=SYSTEM)
    assert (sync(), descriptions()) == ("unchanged", ["Café forms"])
