# The image for the CronJob that the role scheduled_scale installs. Build it in a clone of the repository:
#   podman build -t registry.example.com/nodefit:0.1.0 .
FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml hatch_build.py galaxy.yml requirements.txt README.md LICENSE ./
COPY meta meta
COPY playbooks playbooks
COPY plugins plugins
COPY roles roles
RUN python -m venv /opt/nodefit && /opt/nodefit/bin/pip install --no-cache-dir .

FROM python:3.13-slim
COPY --from=build /opt/nodefit /opt/nodefit
ENV PATH=/opt/nodefit/bin:$PATH
USER 65534:65534
ENTRYPOINT ["nodefit"]
CMD ["scale", "--help"]
