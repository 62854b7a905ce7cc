"""The tools as a model is shown them."""

from prao.agent.definitions import Definition
from prao.agent.tools import ToolSpec
from prao.base.schemas import wrapped
from prao.engine.prompting.wording import prompt_file
from prao.run import meta_tools
from prao.run.chat import ToolOffer


def offers(definition: Definition) -> list[ToolOffer]:
    """The same for every call of one definition, so that they stay in the provider's prompt cache."""
    specs = {
        each.name: each.spec for each in (meta_tools.escalate, meta_tools.read_result)
    } | definition.tools
    offered = {name: _offer(spec) for name, spec in specs.items()}
    if schema := definition.agent.output_schema:
        offered["finish"] = _offer(meta_tools.finish.spec).model_copy(
            update={"parameters": wrapped("output", schema)}
        )
    own_first = sorted(offered.values(), key=lambda offer: offer.name not in definition.tools)
    return [*own_first, ToolOffer.model_validate_json(prompt_file("submit_plan.json"))]


def _offer(spec: ToolSpec) -> ToolOffer:
    traits = [f"Effect: {spec.effect}."] if spec.kind != "meta" else []
    if spec.cost:
        traits.append(f"Cost: {', '.join(f'{kind} {amount}' for kind, amount in spec.cost.items())}.")
    if spec.latency is not None:
        traits.append(f"Latency: {spec.latency}{'' if isinstance(spec.latency, str) else 's'}.")
    description = f"{spec.description}\n{' '.join(traits)}".strip()
    return ToolOffer(name=spec.name, description=description, parameters=spec.parameters)
