"""The tools as a model is shown them."""

from prao.domain.chat import ToolOffer
from prao.domain.definitions import Definition
from prao.domain.schemas import wrapped
from prao.domain.tools import ToolSpec
from prao.planners.wording import prompt_file
from prao.toolkit import meta


def offers(definition: Definition) -> list[ToolOffer]:
    """The same for every call of one definition, so that they stay in the provider's prompt cache."""
    specs = {each.name: each.spec for each in (meta.escalate, meta.read_result)} | definition.tools
    offered = {name: _offer(spec) for name, spec in specs.items()}
    if schema := definition.agent.output_schema:
        offered["finish"] = _offer(meta.finish.spec).model_copy(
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
