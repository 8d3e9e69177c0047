"""`helix org` and `helix key`. One person on a laptop needs neither."""

import click

from orchestrator.cli.client import call, call_for_json
from orchestrator.cli.groups import Group
from orchestrator.cli.options import json_option, organization_option
from orchestrator.cli.output import one_line, show, show_json, tell


@click.group(cls=Group, aliases={"ls": "list"})
def org() -> None:
    """Organisations, which keep teams' projects apart, and their members.

    \b
      helix org create acme
      helix org add-member NAME -o acme
      helix key create --user NAME
    """


@org.command("list")
@json_option
def list_organizations(as_json: bool) -> None:
    """List your organisations, and their members."""
    if as_json:
        show_json(call_for_json("organizations.listing"))
        return
    for found in call("organizations.listing"):
        show(one_line(f"{found['id']} {found['name']}"))
        for member in found["members"]:
            show(f"  {member['id']} {one_line(member['name'])}")


@org.command("create")
@click.argument("name")
def create_organization(name: str) -> None:
    """Make an organisation, and print its id."""
    show(call("organizations.create", name=name)["id"])


@org.command("add-member")
@click.argument("user")
@organization_option
def add_member(user: str) -> None:
    """Add a user by name, and print their id."""
    show(call("organizations.set_member", user=user, member=True)["id"])


@org.command("remove-member")
@click.argument("user")
@organization_option
def remove_member(user: str) -> None:
    """Remove a user. Their keys no longer open that organisation."""
    removed = call("organizations.set_member", user=user, member=False)
    show(f"Removed {removed['name']} from {removed['organization']}")


@click.group(cls=Group, aliases={"ls": "list"})
def key() -> None:
    """API keys, which the TCP port always needs.

    \b
      export HELIX_API_KEY=$(helix key create) HELIX_URL=http://127.0.0.1:8080
    """


@key.command("create")
@click.option(
    "--user", default="", help="A member, who sees only their organisations.  [default: you, the owner]"
)
@click.option("-n", "--name", "label", default="", help="What it is for.")
def create_key(user: str, label: str) -> None:
    """Print a new key. Only its hash is stored, so it cannot be shown again."""
    created = call("organizations.create_key", user=user, label=label)
    show(created["key"])
    tell(f"Revoke it with: helix key revoke {created['id']}")


@key.command("list")
@json_option
def list_keys(as_json: bool) -> None:
    """List the keys, without their secrets."""
    if as_json:
        show_json(call_for_json("organizations.keys"))
        return
    for found in call("organizations.keys"):
        state = f"revoked {found['revoked_at']}" if found["revoked_at"] else f"made {found['created_at']}"
        show(one_line(f"{found['id']} {found['user']}{' (owner)' * found['owner']} {state} {found['name']}"))


@key.command()
@click.argument("id_or_key")
def revoke(id_or_key: str) -> None:
    """Revoke a key, at once."""
    show(f"Revoked {call('organizations.revoke_key', key=id_or_key)['id']}")
