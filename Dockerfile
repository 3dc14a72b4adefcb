FROM python:3.14-slim-trixie AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/desk \
    && /opt/desk/bin/pip install --no-cache-dir --constraint constraints.txt '.[telemetry]'

FROM python:3.14-slim-trixie
# `backup` and `restore` need the client of the Postgres major version that docker-compose.yml runs.
# Debian 13 packages 17 only, so it comes from the PostgreSQL project's repository.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates postgresql-common \
    && /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y \
    && apt-get install --yes --no-install-recommends postgresql-client-18 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home desk \
    && install -d -o desk -g desk /var/lib/underwriting-desk /var/cache/underwriting-desk
COPY --from=build /opt/desk /opt/desk
ENV PATH=/opt/desk/bin:$PATH \
    DESK_HOME=/var/lib/underwriting-desk \
    DESK_CACHE=/var/cache/underwriting-desk
USER 10001
WORKDIR /home/desk
EXPOSE 8000
ENTRYPOINT ["underwriting-desk"]
CMD ["serve", "--bind", "0.0.0.0:8000"]
