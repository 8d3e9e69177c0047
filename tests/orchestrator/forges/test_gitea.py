import pytest

from orchestrator.forges.finding import forge_for
from orchestrator.forges.interface import ForgeError

pytestmark = pytest.mark.outside


def commented_pull(remote):
    """With a token that may write, but may not ask what others may do."""
    forge = forge_for(
        remote.url, environment=remote.environment | {"GITEA_TOKEN": remote.server.tokens["writer"]}
    )
    remote.ask("POST", "/contents/work.txt", {"content": "b25lCg==", "new_branch": "card"})
    number = forge.open_pull("card", "main", "Title", "").number
    remote.comment(number, "From the owner", by="owner")
    remote.comment(number, "From a reader", by="reader")
    return forge, number


def test_a_token_that_is_no_admin_still_tells_writers_from_readers(gitea):
    forge, number = commented_pull(gitea.repository())
    assert [comment.text for comment in forge.comments(number)] == ["From the owner"]


def test_in_an_organisation_it_asks_to_be_an_admin_rather_than_guess(gitea):
    forge, number = commented_pull(gitea.repository(organisation="organisation"))
    with pytest.raises(ForgeError) as raised:
        forge.comments(number)
    assert "admin" in raised.value.hint
