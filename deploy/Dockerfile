# From the repository's root: docker build -f deploy/Dockerfile -t helix-orchestrator .
# Add what your projects' `startup` and `verify` need in an image that is built from this one.
FROM python:3.13-slim-trixie

RUN apt-get update \
 && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git git-lfs nodejs npm openssh-client socat tini \
 && rm -rf /var/lib/apt/lists/*

ARG AGENTS="@openai/codex@0.177.4 @anthropic-ai/claude-code@2.1.358"
RUN if [ -n "$AGENTS" ]; then npm install --global --no-audit --no-fund $AGENTS && npm cache clean --force; fi

COPY pyproject.toml README.md /opt/helix/source/
COPY events /opt/helix/source/events
COPY orchestrator /opt/helix/source/orchestrator
COPY workers /opt/helix/source/workers
ARG PIP_NO_CACHE_DIR=1
RUN python3 -m venv /opt/helix/venv \
 && /opt/helix/venv/bin/pip install --quiet --disable-pip-version-check "/opt/helix/source[postgres]" \
 && ln -s /opt/helix/venv/bin/helix /usr/local/bin/helix

RUN useradd --create-home --uid 10001 helix && install -d -o helix -g helix -m 700 /var/lib/helix
USER 10001
WORKDIR /home/helix
ENV HELIX_HOME=/var/lib/helix HELIX_LISTEN=0.0.0.0 LANG=C.UTF-8
VOLUME /var/lib/helix
EXPOSE 8080

# tini reaps what agents leave behind, and passes SIGTERM to Helix alone.
ENTRYPOINT ["tini", "--"]
CMD ["helix", "serve"]
