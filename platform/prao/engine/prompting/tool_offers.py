"""The tools as a model is shown them."""

from prao.agent.tools import ToolSpec
from prao.base.schemas import wrapped
from prao.engine.prompting.wording import prompt_file
from prao.memory.api.tools import learn_procedure, recall, remember
from prao.run import meta_tools
from prao.run.chat import ToolOffer
from prao.store.runs.workspace import Workspace


def offers(space: Workspace) -> list[ToolOffer]:
    """The same for every call of one definition, or one `solve`, so that a provider can cache them."""
    listed, solving = space.definition.tools, space.run.solving
    if solving:
        unlisted = meta_tools.DIRECTING | {each.name: each for each in (remember, recall, learn_procedure)}
        listed = {name: listed.get(name) or unlisted[name].spec for name in solving.tools}
    specs = {each.name: each.spec for each in (meta_tools.escalate, meta_tools.read_result)} | listed
    offered = {name: _offer(spec) for name, spec in specs.items() if (name, spec.kind) != ("solve", "meta")}
    if schema := space.output_schema:
        offered["finish"] = _offer(meta_tools.finish.spec).model_copy(
            update={"parameters": wrapped("output", schema)}
        )
    own_first = sorted(offered.values(), key=lambda offer: offer.name not in listed)
    return (
        own_first if solving else [*own_first, ToolOffer.model_validate_json(prompt_file("submit_plan.json"))]
    )


def _offer(spec: ToolSpec) -> ToolOffer:
    traits = [f"Effect: {spec.effect}."] if spec.kind != "meta" else []
    if spec.cost:
        traits.append(f"Cost: {', '.join(f'{kind} {amount}' for kind, amount in spec.cost.items())}.")
    if spec.latency is not None:
        traits.append(f"Latency: {spec.latency}{'' if isinstance(spec.latency, str) else 's'}.")
    description = f"{spec.description}\n{' '.join(traits)}".strip()
    return ToolOffer(name=spec.name, description=description, parameters=spec.parameters)
