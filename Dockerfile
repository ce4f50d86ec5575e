# orjson has no wheel for Python 3.15. Its build fetches Rust by itself, but needs the full image's C compiler.
FROM python:3.15 AS build

COPY . /tmp/kume
RUN python -m venv /opt/kume \
    && /opt/kume/bin/pip install --no-cache-dir --constraint /tmp/kume/constraints.txt /tmp/kume

FROM python:3.15-slim

ENV PATH=/opt/kume/bin:$PATH KUME_CACHE_DIR=/var/cache/kume KUME_DATA_DIR=/var/lib/kume PYTHONUNBUFFERED=1
RUN useradd --create-home --uid 1000 kume \
    && install --directory --owner kume "$KUME_CACHE_DIR" "$KUME_DATA_DIR"
COPY --from=build /opt/kume /opt/kume

USER kume
WORKDIR /home/kume
RUN kume precompile

EXPOSE 8000
CMD ["kume", "serve", "--host", "0.0.0.0"]
