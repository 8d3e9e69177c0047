"""Operations on organisations, their members and API keys."""

import secrets

from events import directory
from events.errors import HelixError, NotFound
from orchestrator.domain.commands import clean_label
from orchestrator.domain.directory import Key, Organization
from orchestrator.domain.ids import user_id
from orchestrator.domain.times import stamp
from orchestrator.operations import access
from orchestrator.operations.registry import Call, operation, shared
from orchestrator.operations.views import Json
from orchestrator.projections.board import SqlBoard


def _view(board: SqlBoard, organization: Organization) -> Json:
    members = [{"id": user_id(name), "name": name} for name in access.members_of(board, organization.id)]
    return {"id": organization.id, "name": organization.name, "members": members}


@shared
def listing(call: Call) -> list[Json]:
    with call.engine.read() as board:
        return [_view(board, found) for found in access.organizations(board)]


@operation
def create(call: Call, name: str) -> Json:
    """Gives the one that has this name already, if any."""
    with call.engine.write() as transaction:
        name = clean_label(name, "organisation's name")
        return _view(transaction.board, access.organization_for_a_project(transaction, name, call.actor))


@operation
def set_member(call: Call, user: str, member: bool) -> Json:
    with call.engine.write() as transaction:
        organization = access.find_organization(transaction.board, call.organization)
        known = {user_id(name): name for name in organization.members}
        name = known.get(user) or clean_label(user, "user's name")
        if not member and name not in organization.members:
            raise NotFound(
                f'"{user}" is not a member of {organization.name}', "`helix org list` shows the members"
            )
        if member != (name in organization.members):
            change = directory.MemberAdded if member else directory.MemberRemoved
            transaction.record_in_directory(change(organization.id, name), call.actor)
        return {"id": user_id(name), "name": name, "organization": organization.name}


@operation
def create_key(call: Call, user: str = "", label: str = "") -> Json:
    """With no user it is the caller's own. The key is given once, and only its hash is kept."""
    key = f"hl-{secrets.token_urlsafe(32)}"
    with call.engine.write() as transaction:
        organizations = access.organizations(transaction.board)
        members = {
            given: name for each in organizations for name in each.members for given in (name, user_id(name))
        }
        if user and user not in members:
            raise HelixError(
                f'"{user}" is in no organisation', f"add them with `helix org add-member {user}`"
            )
        created = directory.KeyCreated(
            transaction.new_id("key"),
            access.fingerprint(key),
            members.get(user, call.user),
            owner=not user,
            label=label and clean_label(label, "key's name"),
        )
        transaction.record_in_directory(created, call.actor)
    return {"id": created.key_id, "key": key}


@operation
def keys(call: Call) -> list[Json]:
    with call.engine.read() as board:
        return [_key_view(key) for key in board.directory().keys.values()]


@operation
def revoke_key(call: Call, key: str) -> Json:
    """By its id, or by the key itself, as when one has leaked."""
    with call.engine.write() as transaction:
        known = transaction.board.directory().keys
        wanted = access.fingerprint(key)
        found = known.get(key) or next(
            (each for each in known.values() if each.created.sha256 == wanted), None
        )
        if found is None:
            raise NotFound("there is no such key", "`helix key list` shows their ids")
        if found.revoked_at is None:
            transaction.record_in_directory(directory.KeyRevoked(found.created.key_id), call.actor)
        return _key_view(found)


def _key_view(key: Key) -> Json:
    return {
        "id": key.created.key_id,
        "name": key.created.label,
        "user": key.created.user,
        "user_id": user_id(key.created.user),
        "owner": key.created.owner,
        "created_at": stamp(key.created_at),
        "revoked_at": key.revoked_at and stamp(key.revoked_at),
    }
