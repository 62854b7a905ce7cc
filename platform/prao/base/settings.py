"""Settings, from the environment or `.env`."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from dotenv import load_dotenv
from platformdirs import user_data_path
from pydantic import AfterValidator, Field, NonNegativeFloat, NonNegativeInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from prao.base.durations import Duration
from prao.base.errors import InvalidInput
from prao.base.values import fingerprint


def _has_both_rates(price: dict[str, float]) -> dict[str, float]:
    if not {"input", "output"} <= set(price):
        raise ValueError('a price needs "input" and "output", in dollars per million tokens')
    return price


def _is_a_database(url: str) -> str:
    file = re.fullmatch(r"sqlite:///(?!:memory:)[^?]*[^/?]", url)
    server = re.fullmatch(r"postgres(ql)?(\+\w+)?://([^/?]*@)?(\[.*\]|[^/?:@]*)(:\d+)?([/?].*)?", url)
    if not (file or server):
        raise ValueError(
            "write sqlite:////whole/path/archive.db, or postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
        )
    return url


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PRAO_", env_file=".env", env_ignore_empty=True, extra="ignore", frozen=True
    )

    home: Path = Field(default_factory=lambda: user_data_path("prao"))
    """The embedded stack's data, and where clients find a running one. By default, the user's data folder."""
    redis_url: str | None = Field(default=None, repr=False)
    """In place of the embedded Redis: a `redis://`, `rediss://`, `unix://` or `sentinel://` URL."""
    min_replicas: NonNegativeInt = 0
    """How many of Redis's replicas must have a job, an answer or a write's intent before it counts."""
    broker_url: str | None = Field(default=None, repr=False)
    """Celery's broker. By default, the same Redis."""
    celery_app: str | None = None
    """Your own Celery app, as `shop.celery:app`, where neither Django nor an agent's tools import it."""
    event_exchange: str | None = None
    """Where workers send Celery's events. `celeryev` shows steps in your Flower, and not in prao's."""
    qdrant_url: str | None = None
    """Episodic memory, in place of the embedded store."""
    qdrant_api_key: str | None = Field(default=None, repr=False)
    """Qdrant's key."""
    neo4j_url: str | None = None
    """Semantic memory, in place of the embedded store."""
    neo4j_user: str = "neo4j"
    """Neo4j's user."""
    neo4j_password: str | None = Field(default=None, repr=False)
    """That user's password."""
    model: str | None = None
    """`provider:name`, with `anthropic`, `openai`, `google` or `ollama`."""
    model_url: str | None = None
    """An OpenAI-compatible base URL, with `PRAO_MODEL=openai:NAME`."""
    model_patience: Duration = 900
    """How long runs wait for a model that is down before a person is told. They go on waiting."""
    prices: dict[str, Annotated[dict[str, NonNegativeFloat], AfterValidator(_has_both_rates)]] = {}
    """Dollars per million tokens, as JSON: `{"openai:mine": {"input": 0.5, "output": 2, "cached": 0.1}}`."""
    embedding_model: str = "all-MiniLM-L6-v2"
    """Runs in the worker, unless `PRAO_EMBEDDING_URL` is set."""
    embedding_url: str | None = None
    """An OpenAI-compatible endpoint that serves the embedding model."""
    embedding_api_key: str | None = Field(default=None, repr=False)
    """That endpoint's bearer token, if it needs one."""
    memory_moved: bool = False
    """Take this process's memory stores as the installation's, in place of those that are registered."""
    agents: str | None = None
    """Folders of agents, separated as in `PATH`. By default, `./agents`."""
    imports: str = ""
    """Modules that define an `Agent`, with commas between, as in `shop.agents,shop.more`."""
    namespace: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")] = "prao"
    """Keeps installations apart on shared servers, and names the default queue."""
    retention: Duration = 30 * 86_400
    """How long an ended run is kept."""
    archive_url: Annotated[str, AfterValidator(_is_a_database)] | None = Field(default=None, repr=False)
    """Where ended runs are kept after that: `sqlite:///FILE` or `postgresql://…`. By default, nowhere."""
    archive_retention: Duration | None = None
    """How long after its end a run is kept in the archive. By default, for ever."""
    conversation_timeout: Duration = 86_400
    """After this long with no message, a subject's next job begins a new conversation."""
    lease: Annotated[Duration, Field(ge=1)] = 10
    """How long a worker may be silent before another takes over its steps. One that has died takes less."""
    time_slice: Duration = 1
    """How long a worker takes one run's steps in a row. `0` sends every step through the broker."""
    log_format: Literal["text", "json"] = "text"
    """Of workers' logs."""
    flower_url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    """Where a browser finds Flower, for the console's links. `prao up` knows its own."""
    api_token: str | None = Field(default=None, repr=False)
    """The first token, and Flower's password. By default it is made on first start, in `PRAO_HOME/token`."""
    github_webhook_secret: str | None = Field(default=None, repr=False)
    """Checks the signatures of GitHub's webhooks."""
    slack_signing_secret: str | None = Field(default=None, repr=False)
    """Checks the signatures of Slack's requests."""
    callback_allow: str = ""
    """The private hosts, addresses and networks that a `callback_url` may lead to, with commas between."""

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            faults = (f"PRAO_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
            raise InvalidInput("; ".join(faults)) from None
        except ValueError as error:
            raise InvalidInput(f"A PRAO_ setting is not valid JSON: {error}") from None

    @classmethod
    def load_for_worker(cls) -> Self:
        """Also put `.env` into the environment, where providers' keys and agents' secrets are looked up."""
        load_dotenv(".env")
        return cls.load()

    @property
    def agent_folders(self) -> list[Path]:
        if self.agents:
            return [Path(folder) for folder in self.agents.split(os.pathsep) if folder]
        return [Path("agents")] if Path("agents").is_dir() else []

    @property
    def agent_modules(self) -> list[str]:
        return self.imports.replace(",", " ").split()

    @property
    def address_file(self) -> Path:
        """Where a running embedded stack leaves its Redis URL for clients, as {"format", "redis_url"}."""
        return self.home / "stack.json"

    def data_folder(self, tenant: str | None) -> Path:
        """Named by a hash, since a tenant's name is any text and some file systems ignore case."""
        return self.home / "data" / self.namespace / (fingerprint(tenant) if tenant else "default")
