# From the repository's root: docker build -f apps/worker/Dockerfile -t fairlead-worker .
FROM node:24-trixie-slim AS build
WORKDIR /src
COPY . .
RUN npm ci --ignore-scripts && npm run build --workspace apps/worker

FROM mambaorg/micromamba:2 AS tools
USER root
RUN micromamba create --yes --prefix /opt/tools --override-channels --channel conda-forge \
    kubernetes-helm=4.2.0 kustomize=5.8.1 go-sops=3.13.1

FROM node:24-trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner=node --group=node /data
COPY --from=tools /opt/tools /opt/tools
COPY --from=build /src/apps/worker/dist /opt/fairlead
ENV PATH=$PATH:/opt/tools/bin FAIRLEAD_DATA_DIR=/data PORT=8080
USER 1000:1000
EXPOSE 8080
ENTRYPOINT ["tini", "--", "node", "/opt/fairlead/fairlead-worker.mjs"]
CMD ["--config", "/etc/fairlead/worker.yaml"]
