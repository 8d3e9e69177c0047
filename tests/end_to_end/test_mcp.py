"""`helix mcp`, as a process, driven by the SDK's own client."""

import asyncio

from tests.harness import HELIX


def talk(site, story, *arguments, **options):
    # Here, so that only the worker that runs these tests pays for the import.
    from mcp import Client, StdioServerParameters

    async def connected():
        server = StdioServerParameters(
            command=HELIX, args=["mcp", *arguments], env=site.environment, cwd=site.repo
        )
        async with Client(server, **options) as client:

            async def tool(name, **given):
                """A refusal comes back as its text."""
                answer = await client.call_tool(name, given)
                return answer.content[0].text if answer.is_error else answer.structured_content

            await story(client, tool)

    asyncio.run(connected())


def test_an_agent_drives_a_card_as_far_as_each_gate_and_no_further(site):
    site.serve()
    site.apply(approvals={"spec": "human", "implementation": "human"})

    async def story(client, tool):
        tools = {each.name: each for each in (await client.list_tools()).tools}
        writing = {name for name, each in tools.items() if not each.annotations.read_only_hint}
        assert writing == {"create_card", "start_card"}
        assert set(tools) - writing == {"list_projects", "list_cards", "get_card", "why"}

        card = await tool("create_card", title="a", description="Greet", priority="high", just_do_it=True)
        assert (card["status"], card["priority"]) == ("backlog", "high")
        assert "agent:mcp:tester proposed it" in (await tool("why", card=card["id"]))["reason"]
        second = await tool("create_card", title="b", depends_on=[1], start=True)
        assert second["queue_reason"] == 'Waiting for dependency "a"'
        assert (await tool("why", card=2))["blocked_by"] == [card["id"]]

        await tool("start_card", card=1)
        for status, gate in (("spec_review", False), ("implementation_review", True)):
            site.until("a", status)
            before = len(site.events())
            assert "it waits for a verdict, not a start" in await tool("start_card", card="1")
            assert "Unknown tool" in await tool("judge", card="1")
            assert len(site.events()) == before
            # Nor does a start pass the gate of a card that a person has moved beyond it.
            site.act("move", "a", target="pull_request")
            assert (await tool("start_card", card=1))["status"] == status
            site.act("judge", "a", implementation=gate)
        site.until("a", "done")
        assert (await tool("get_card", card=1))["merged_to_main"]

    talk(site, story)
    actors = {(event["type"], event["actor"]) for event in site.events(card=site.card("a")["id"])}
    assert {kind for kind, actor in actors if actor == "agent:mcp:tester"} == {"CardCreated", "CardStarted"}
    assert [actor[:5] for kind, actor in actors if kind.endswith("Approved")] == ["user:", "user:"]


def test_with_no_service_an_older_client_pages_and_is_told_what_is_wrong(site):
    site.apply("a", "b", "c")
    site.apply("other", name="second")

    async def story(client, tool):
        assert {each["name"] for each in (await tool("list_projects"))["projects"]} == {"test", "second"}
        page = await tool("list_cards", limit=2)
        assert ([card["name"] for card in page["cards"]], page["next_offset"]) == (["a", "b"], 2)
        [last] = (rest := await tool("list_cards", offset=2))["cards"]
        assert "next_offset" not in rest and "no service is running" in last["queue_reason"]
        assert await tool("list_cards", status="done") == {"cards": []}

        made = await asyncio.gather(*(tool("create_card", title=f"n{n}", project="second") for n in range(6)))
        assert len({card["task_number"] for card in made}) == 6
        assert 'did you mean "second"?' in await tool("list_cards", project="secnod")
        assert "the limit is 500" in await tool("create_card", title="x" * 501)
        assert "999" in await tool("why", card=999)

    talk(site, story, "--project", "test", mode="legacy")
