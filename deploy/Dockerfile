# From the repository's root: docker build -f deploy/Dockerfile -t agentpause .
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir 'uv>=0.13,<0.14'
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/agentpause uv sync --locked --no-default-groups --extra slack --no-editable --compile-bytecode

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --no-create-home --home-dir /var/lib/agentpause agentpause \
    && install -d -m 700 -o agentpause -g agentpause /var/lib/agentpause
COPY --from=build /opt/agentpause /opt/agentpause
ENV PATH=/opt/agentpause/bin:$PATH AGENTPAUSE_HOME=/var/lib/agentpause PYTHONUNBUFFERED=1
USER 10001
VOLUME /var/lib/agentpause
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["agentpause"]
CMD ["serve", "--host", "0.0.0.0"]
