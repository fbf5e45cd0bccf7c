import anyio
import pytest

from forge.events.client import Client, ForgeError
from forge.events.client.aio import AsyncClient
from tests.support.forge import prompt


def test_the_client_starts_a_daemon_and_outlives_it(forge):
    with Client() as client:
        assert client.append("s", [prompt()]) == {"position": 1, "appended": 1, "duplicates": 0}
        forge.kill()
        assert client.append("s", [prompt()])["position"] == 2
        with pytest.raises(ForgeError) as refusal:
            client.call("signals", session="nobody")
        assert refusal.value.code == "session_not_found"
        assert next(client.subscribe(after=1))["position"] == 2


@pytest.mark.anyio
async def test_tasks_can_share_the_async_client(forge):
    async with AsyncClient() as client:
        async with anyio.create_task_group() as tasks:
            for number in range(20):
                tasks.start_soon(client.append, "s", [prompt(str(number))])
        forge.kill()
        assert (await client.call("signals", session="s"))["stats"]["totalTurns"] == 20
        following = client.subscribe(after=19)
        assert (await anext(following))["position"] == 20
        await client.append("s", [prompt("live")])
        assert (await anext(following))["data"] == {"text": "live"}
        await following.aclose()
