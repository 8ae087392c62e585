FROM python:3.12-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home dagflow \
    && install --directory --owner dagflow --mode 700 /data

WORKDIR /src
COPY requirements/server.txt ./
RUN pip install --no-cache-dir --no-deps --requirement server.txt
COPY pyproject.toml README.md ./
COPY bot bot
COPY profiles profiles
RUN pip install --no-cache-dir --no-deps .

USER 10001
WORKDIR /data
ENV DAGFLOW_HOME=/data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=20s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz', timeout=5)"]
ENTRYPOINT ["tini", "--", "dagflow"]
CMD ["serve", "--host", "0.0.0.0"]
