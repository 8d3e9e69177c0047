"""Who is calling, and which organisations they may see."""

import difflib
import hashlib

from msgspec import Struct

from events.config import DEFAULT_ORGANIZATION
from events.directory import OrganizationCreated
from events.errors import HelixError, NotFound
from orchestrator.domain.commands import clean_label
from orchestrator.domain.directory import Organization
from orchestrator.domain.ids import user_id
from orchestrator.operations.engine import Engine, Transaction
from orchestrator.projections.board import SqlBoard
from orchestrator.user import local_user


class Identity(Struct, frozen=True):
    user: str
    organizations: frozenset[str] | None = None
    """None for the home's owner, who sees them all."""


def fingerprint(key: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(key.encode()).hexdigest()


def identify(engine: Engine, key: str) -> Identity | None:
    return identify_by_hash(engine, fingerprint(key))


def identify_by_hash(engine: Engine, wanted: str) -> Identity | None:
    with engine.read() as board:
        directory = board.directory()
    for found in directory.keys.values():
        if found.created.sha256 == wanted and found.revoked_at is None:
            user = found.created.user
            theirs = frozenset(each.id for each in directory.organizations.values() if user in each.members)
            return Identity(user, None if found.created.owner else theirs)
    return None


def organizations(board: SqlBoard) -> list[Organization]:
    return [found for found in board.directory().organizations.values() if board.may_see(found.id)]


def known_organization(board: SqlBoard, reference: str) -> Organization | None:
    found = board.directory().organization(reference)
    return found if found and board.may_see(found.id) else None


def find_organization(board: SqlBoard, reference: str) -> Organization:
    """With no reference: a member's only one, or the owner's default."""
    theirs = organizations(board)
    if found := known_organization(board, reference or DEFAULT_ORGANIZATION):
        return found
    if not reference and len(theirs) == 1:
        return theirs[0]
    names = [found.name for found in theirs]
    if not reference:
        raise HelixError(
            "say which organisation with -o or HELIX_ORG", f"yours are: {', '.join(names) or 'none'}"
        )
    near = difflib.get_close_matches(reference, names, n=1)
    hint = f'did you mean "{near[0]}"?' if near else "`helix org list` lists them"
    raise NotFound(f'there is no organisation "{reference}"', hint)


def organization_for_a_project(transaction: Transaction, reference: str, actor: str) -> Organization:
    """The owner makes an organisation by first naming it."""
    board = transaction.board
    if reference and board.visible is None and not known_organization(board, reference):
        if reference.startswith("org_"):
            raise NotFound(f'there is no organisation "{reference}"', "`helix org list` lists them")
        created = OrganizationCreated(
            transaction.new_id("org"), clean_label(reference, "organisation's name")
        )
        transaction.record_in_directory(created, actor)
        reference = created.organization_id
    return find_organization(board, reference)


def members_of(board: SqlBoard, organization_id: str) -> list[str]:
    """The home's owner belongs to every organisation."""
    directory = board.directory()
    owners = (key.created.user for key in directory.keys.values() if key.created.owner)
    return list(dict.fromkeys([local_user(), *owners, *directory.organizations[organization_id].members]))


def find_member(board: SqlBoard, organization_id: str, reference: str, caller: str) -> str:
    """A user's name, from their id or name, or from `me`."""
    members = [*members_of(board, organization_id), caller]
    for member in members:
        if reference in (member, user_id(member)):
            return member
    if reference == "me":
        return caller
    raise HelixError(
        "assignee must be an organization member", f"they are: {', '.join(dict.fromkeys(members))}"
    )
