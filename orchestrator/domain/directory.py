"""The home's organisations, members, API keys and hosted repositories: the fold of their one stream."""

from msgspec import Struct, field

from events import directory
from events.config import DEFAULT_ORGANIZATION
from events.event import Event


class Organization(Struct):
    id: str
    name: str
    members: tuple[str, ...] = ()


class Key(Struct):
    created: directory.KeyCreated
    created_at: int
    revoked_at: int | None = None


class Hosted(Struct):
    created: directory.RepositoryHosted
    created_by: str
    created_at: int


def _default_organization() -> dict[str, Organization]:
    return {DEFAULT_ORGANIZATION: Organization(DEFAULT_ORGANIZATION, "default")}


class Directory(Struct):
    """It begins with one organisation, so that one person on a laptop sets up none of this."""

    version: int = 0
    organizations: dict[str, Organization] = field(default_factory=_default_organization)
    keys: dict[str, Key] = field(default_factory=dict)
    repositories: dict[str, Hosted] = field(default_factory=dict)

    def organization(self, reference: str) -> Organization | None:
        named = (
            found for found in self.organizations.values() if found.name.casefold() == reference.casefold()
        )
        return self.organizations.get(reference) or next(named, None)


def evolve_directory(state: Directory, event: Event, at: int, actor: str) -> None:
    match event:
        case directory.OrganizationCreated(organization_id, name):
            state.organizations[organization_id] = Organization(organization_id, name)
        case directory.MemberAdded(organization_id, user):
            state.organizations[organization_id].members += (user,)
        case directory.MemberRemoved(organization_id, user):
            organization = state.organizations[organization_id]
            organization.members = tuple(member for member in organization.members if member != user)
        case directory.KeyCreated(key_id):
            state.keys[key_id] = Key(event, at)
        case directory.KeyRevoked(key_id):
            state.keys[key_id].revoked_at = at
        case directory.RepositoryHosted(repository_id):
            state.repositories[repository_id] = Hosted(event, actor, at)
    state.version += 1
