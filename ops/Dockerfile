# From the repository's root: docker build --file ops/Dockerfile --tag prao .
ARG PYTHON=python:3.11-slim-bookworm

FROM ${PYTHON} AS build
RUN pip install --no-cache-dir uv==0.13.15 && uv venv /opt/prao
ENV VIRTUAL_ENV=/opt/prao UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source

# Dependencies first: this layer outlasts changes to the code.
COPY pyproject.toml ops/constraints.txt ./
RUN uv pip install --constraints constraints.txt --requirements pyproject.toml --extra all
COPY . .
RUN uv pip install --constraints constraints.txt '.[all]'

# The embedding model, so that a new worker downloads nothing.
RUN FASTEMBED_CACHE_PATH=/opt/prao/models /opt/prao/bin/python -c "\
from prao.base.settings import Settings; \
from prao.models.embeddings import Embedder; \
Embedder(Settings()).embed(['ready'])" && chmod -R a+rX /opt/prao/models

FROM ${PYTHON}
# curl is for health checks and git for code-review. The qa agent needs chromium too.
ARG PACKAGES=""
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl git ${PACKAGES} \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/prao prao \
    && install --directory --owner prao --group prao /var/lib/prao /run/prao /agents
COPY --from=build /opt/prao /opt/prao

ENV PATH=/opt/prao/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    FASTEMBED_CACHE_PATH=/opt/prao/models \
    PRAO_HOME=/var/lib/prao \
    PRAO_AGENTS=/agents \
    PRAO_LOG_FORMAT=json
USER 10001:10001
WORKDIR /var/lib/prao
CMD ["prao", "worker"]
