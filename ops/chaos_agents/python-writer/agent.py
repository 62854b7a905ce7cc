from prao import Agent, Flow

writer = Agent("python-writer", description="The same, with a playbook in Python.", extends="writer")


@writer.playbook
async def write(run: Flow, data: dict[str, int]) -> None:
    for tool in ("keyed", "checkable", "blind"):
        await run.call(tool, job=data["job"])
