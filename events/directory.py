"""What can happen to the home's organisations, members, API keys and hosted repositories."""

from events.event import Event

STREAM = "directory"
"""The one stream of these events, which belongs to no project."""


class OrganizationCreated(Event, frozen=True):
    """The home has one more organisation."""

    organization_id: str
    name: str


class MemberAdded(Event, frozen=True):
    """A user may see and steer an organisation's projects."""

    organization_id: str
    user: str


class MemberRemoved(Event, frozen=True):
    """A user no longer belongs to an organisation."""

    organization_id: str
    user: str


class KeyCreated(Event, frozen=True):
    """Only the key's SHA-256 is stored. An `owner`'s key may do all that the socket may."""

    key_id: str
    sha256: str
    user: str
    owner: bool
    label: str = ""


class KeyRevoked(Event, frozen=True):
    """The key no longer opens anything."""

    key_id: str


class RepositoryHosted(Event, frozen=True):
    """A bare repository was made in the home."""

    repository_id: str
    organization_id: str
    name: str
    description: str
    repo_type: str
    default_branch: str
