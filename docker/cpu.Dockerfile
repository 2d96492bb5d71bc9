# From the repository's root: docker build -f docker/cpu.Dockerfile -t stdsnake:cpu .
FROM python:3.12-slim-bookworm AS build
COPY . /src
RUN sh /src/docker/install.sh /opt/stdsnake video

FROM python:3.12-slim-bookworm
COPY --from=build /opt/stdsnake /opt/stdsnake
ENV PATH=/opt/stdsnake/bin:$PATH \
    STDSNAKE_KERNELS=/opt/stdsnake/kernels \
    STDSNAKE_BACKEND=cpu
RUN useradd --uid 10001 --create-home stdsnake && install -d -o stdsnake /data
USER 10001
WORKDIR /data
ENTRYPOINT ["stdsnake"]
CMD ["--help"]
