"""A Pydantic AI agent's request to its own model, counted and priced as any other."""

from functools import partial

from pydantic_ai.exceptions import UserError
from pydantic_ai.messages import ModelRequest, ModelResponse
from pydantic_ai.models import Model

from prao.base.values import as_text
from prao.engine.planners.units import OwnModel
from prao.models.endpoints import Endpoint, Key
from prao.models.failures import describe, failure_in, failure_of
from prao.models.prices import Prices
from prao.models.replies import to_reply
from prao.run.chat import ModelRefused, Prompt, Reply, ToolOffer
from prao.run.transcript import estimate_tokens
from prao.runtime.pydantic_agents.durability import Work


def own_model(work: Work) -> OwnModel:
    params = work.params
    model: Model = params.run_context.model
    name = params.model_id if ":" in (params.model_id or "") else f"{model.system}:{model.model_name}"
    endpoint = Endpoint(name, model, Key("its API key", ""), self_hosted=True)
    last = params.messages[-1]
    said = [as_text(getattr(part, "content", "")) for part in last.parts]
    offered = [
        ToolOffer(name=each.name, description=each.description or "", parameters=each.parameters_json_schema)
        for each in params.model_request_parameters.function_tools
    ]
    instructions = last.instructions if isinstance(last, ModelRequest) else None
    prompt = Prompt(system=instructions or "", user="\n\n".join(said), tools=offered)
    return OwnModel(name, prompt, partial(_ask, work, endpoint, estimate_tokens(str(prompt))))


def _ask(work: Work, endpoint: Endpoint, estimate: int, timeout: float, prices: Prices) -> Reply:
    try:
        result = work.perform(work.params, timeout)
    except UserError:
        raise
    except Exception as error:
        failure = failure_of(endpoint, error)
        raise failure or ModelRefused(f"{endpoint.name} failed: {describe(endpoint, error)}.") from error
    response = result if isinstance(result, ModelResponse) else result.response
    reply = to_reply(endpoint, response, estimate, prices)
    failure = failure_in(endpoint, response, streamed=False)
    if failure:
        failure.partial = reply
        raise failure
    return reply.model_copy(update={"native": {"value": work.operation.result_codec.dump(result)}})
