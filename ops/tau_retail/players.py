"""The two sides of a retail task: its customer, and a scripted model that knows the right actions."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

from tau_retail import tools
from tau_retail.tools import Json, Shop

from prao import NothingFound, ToolError
from prao.run.chat import Chat, Prompt
from prao.testing import Call

_ID = re.compile(r"#W\d{7}|\b\d{10}\b|\b[a-z]+(?:_[a-z]+)?_\d{4,7}\b")
_STOP = "GOODBYE"


class Action(NamedTuple):
    tool: str
    args: Json

    @property
    def ids(self) -> list[str]:
        named = [value for name, value in self.args.items() if name.endswith(("_id", "_ids"))]
        return [id for value in named for id in (value if isinstance(value, list) else [value])]


class Task:
    """One task, and what comes of applying its actions directly to a fresh copy of the shop."""

    def __init__(self, task: Json, settings: Json) -> None:
        self.id, self.scenario, self.settings = task["id"], task["user_scenario"]["instructions"], settings
        self.db = tools.database(settings["db"])
        listed = [Action(each["name"], each["arguments"]) for each in task["evaluation_criteria"]["actions"]]
        actions = [action for action in listed if action.tool != "calculate"]
        self.writes = [each for each in actions if getattr(tools, each.tool).options.effect != "read"]
        self.reads = [each for each in actions if each not in self.writes]
        self.user = self._customer(actions)
        by_name = self.user["name"] | {"zip": self.user["address"]["zip"]}
        for chat in ("fresh", "expected"):
            Shop(settings, f"{chat}-{self.id}").identify(self.user)
        outcomes = [self.apply(write, "expected") for write in self.writes]
        self.refused = [str(outcome) for outcome in outcomes if isinstance(outcome, Exception)]
        self.expected = Shop(settings, f"expected-{self.id}").changes()
        finding = (read for read in self.reads if self.apply(read) == self.user["user_id"])
        self.identifying = next(finding, Action("find_user_id_by_name_zip", by_name))
        self.vain = [read for read in self.reads if isinstance(self.apply(read), Exception)]

    def apply(self, action: Action, chat: str = "fresh") -> Any:
        """The action's result, or its error."""
        ctx = SimpleNamespace(settings=self.settings, signal=SimpleNamespace(subject=f"{chat}-{self.id}"))
        try:
            return getattr(tools, action.tool)(ctx, **action.args)
        except (ToolError, NothingFound) as error:
            return error

    def _customer(self, actions: list[Action]) -> Json:
        ids, known = {id for action in actions for id in action.ids}, self.scenario["known_info"]
        users = self.db["users"].values()
        owners = [user for user in users if ids & {user["user_id"], *user["orders"]}]
        named = [user for user in users if user["user_id"] in known or user["email"] in known]
        living = [
            u for u in users if all(part in known for part in (*u["name"].values(), u["address"]["zip"]))
        ]
        return (owners or named or living)[0]


@dataclass
class Turn:
    text: str
    write: Action | None = None
    confirms: bool = False
    opens: bool = False


class ScriptedCustomer:
    """Identifies themselves, asks for each of the task's writes in words, and says yes to it."""

    def __init__(self, task: Task) -> None:
        self._task = task
        turns = []
        for write in task.writes:
            turns += [Turn(self._request(write), write), Turn("Yes, please go ahead.", write, confirms=True)]
        turns = turns or [Turn("I have a question about my orders."), Turn("Thank you, that is all.")]
        opening = f"Hello, I am {' '.join(task.identifying.args.values())}."
        if task.vain:
            opening += f" Please also try {'; '.join(' '.join(read.args.values()) for read in task.vain)}."
        turns[0] = Turn(f"{opening} {turns[0].text}", turns[0].write, opens=True)
        self._turns = iter(turns)
        self.turn: Turn | None = None

    def say(self, heard: str | None) -> str | None:
        self.turn = next(self._turns, None)
        return self.turn.text if self.turn else None

    def _request(self, write: Action) -> str:
        """Of all ids, a customer knows only the order's."""
        details = []
        for name, value in write.args.items():
            if name.endswith("item_ids"):
                details.append(f"{name[:-4].replace('_', ' ')}s: {', '.join(map(self._item, value))}")
            elif name == "payment_method_id":
                method = self._task.user["payment_methods"][value]
                details.append(f"with my {method['source'].replace('_', ' ')} {method.get('last_four', '')}")
            elif name != "user_id":
                details.append(f"{name.removesuffix('_id')}: {value}")
        return f"Please {write.tool.replace('_', ' ')}. {'; '.join(details).strip()}."

    def _item(self, id: str) -> str:
        product = _product_of(self._task.db, id)
        return f"{product['name']} ({', '.join(product['variants'][id]['options'].values())})"


class PlayedCustomer:
    """A model that is given the task's scenario, and none of its actions."""

    def __init__(self, task: Task, chat: Chat, model: str) -> None:
        self._chat, self._model = chat, model
        self._lines = ["Agent: Hello, how can I help?"]
        self._system = (
            "You are a customer in a chat with a shop's agent. Write only your next message. Tell the agent "
            "what it needs as it asks, and make up nothing that your scenario lacks. Once all that you want "
            f"has been done or refused, or you have been transferred, write only {_STOP}.\n\n"
            f"Your scenario: {json.dumps(task.scenario)}"
        )

    def say(self, heard: str | None) -> str | None:
        self._lines += [f"Agent: {heard}"] if heard else []
        prompt = Prompt(system=self._system, user="\n\n".join(self._lines))
        text = self._chat.ask(self._model, prompt, timeout=600).text.strip()
        self._lines.append(f"You: {text}")
        return None if text == _STOP else text


class ScriptedModel:
    """Remembers no result. It uses an id only if its prompt shows it, and looks up whatever is missing."""

    def __init__(self, task: Task, customer: ScriptedCustomer) -> None:
        self._task, self._customer = task, customer
        self._written: Turn | None = None
        self._shown = ""

    def __call__(self, prompt: Prompt) -> list[Call] | str:
        task, turn = self._task, self._customer.turn
        if turn is self._written:
            return "I have put that through. The shop's answer is above."
        # Its own earlier calls do not count: an id must be in a result, or in the customer's words.
        self._shown = "\n".join(each.text for each in prompt.messages if each.role != "model")
        wanted = list(task.reads) if turn.opens else []
        if turn.write:
            order = turn.write.args.get("order_id")
            wanted += [Action("get_order_details", {"order_id": order})] if order else []
            wanted += [self._source(id, turn.write) for id in turn.write.ids if id not in self._shown]
        for stage in (
            [read for read in wanted if read in task.vain and "find" in read.tool],
            [task.identifying],
        ):
            if lacking := self._calls(stage):
                return lacking
        # The order comes first, since it may show the other ids.
        orders = [read for read in wanted if read.tool == "get_order_details"]
        if lacking := self._calls(orders) or self._calls(wanted):
            return lacking
        if not turn.confirms:
            return "I can do that. Shall I go ahead?" if turn.write else "I have looked that up for you."
        assert all(id in self._shown for id in turn.write.ids)
        self._written = turn
        return [Call(turn.write.tool, **turn.write.args)]

    def _calls(self, reads: list[Action]) -> list[Call]:
        ready = {json.dumps(each): each for read in reads for each in self._toward(read)}
        return [Call(read.tool, **read.args) for read in ready.values()]

    def _toward(self, read: Action) -> Iterator[Action]:
        """Nothing if the prompt shows this read's result. Else the read, or those that find its ids."""
        result = self._task.apply(read)
        marks = [str(result)] if isinstance(result, Exception) else _ID.findall(json.dumps(result))
        if all(mark in self._shown for mark in marks):
            return
        unknown = [id for id in read.ids if id not in self._shown]
        if not unknown:
            yield read
        for id in unknown:
            yield from self._toward(self._source(id, read))

    def _source(self, id: str, needing: Action) -> Action:
        """The read whose result shows an id."""
        user, db = self._task.user, self._task.db
        if id == user["user_id"]:
            return self._task.identifying
        if id in user["orders"] or id in user["payment_methods"]:
            return Action("get_user_details", {"user_id": user["user_id"]})
        if id in db["products"]:
            return Action("list_all_product_types", {})
        if id in needing.args.get("item_ids", []):
            return Action("get_order_details", {"order_id": needing.args["order_id"]})
        return Action("get_product_details", {"product_id": _product_of(db, id)["product_id"]})


def _product_of(db: Json, item_id: str) -> Json:
    return next(product for product in db["products"].values() if item_id in product["variants"])
