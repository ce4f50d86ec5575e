FROM python:3.15-slim

ENV KUME_CACHE_DIR=/var/cache/kume KUME_DATA_DIR=/var/lib/kume PYTHONUNBUFFERED=1
RUN useradd --create-home --uid 1000 kume \
    && install --directory --owner kume "$KUME_CACHE_DIR" "$KUME_DATA_DIR"

COPY . /tmp/kume
RUN pip install --no-cache-dir --constraint /tmp/kume/constraints.txt /tmp/kume && rm -r /tmp/kume

USER kume
WORKDIR /home/kume
RUN kume precompile

EXPOSE 8000
CMD ["kume", "serve", "--host", "0.0.0.0"]
