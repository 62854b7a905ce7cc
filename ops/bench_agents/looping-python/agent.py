from typing import Any

from prao import Agent, Flow

agent = Agent("looping-python", memory=False)


@agent.tool(effect="reversible")
def mark(item: int) -> int:
    """A write, so that each call is a step of its own in both kinds of playbook."""
    return item


@agent.playbook
async def handle(run: Flow, data: dict[str, Any]) -> list[int]:
    return [await run.call(mark, item) for item in data["items"]]
