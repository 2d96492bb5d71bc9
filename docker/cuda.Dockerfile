# From the repository's root: docker build -f docker/cuda.Dockerfile -t stdsnake:cuda .
# For a card before Turing, or a driver from 525 to 579, add: --build-arg CUDA=cuda12
#
# The extra brings NVRTC, the headers and the libraries as wheels, so the base needs no CUDA toolkit.
FROM python:3.12-slim-bookworm AS build
COPY . /src
# This step is the CPU image's, so that whoever builds both waits for the kernels only once.
RUN sh /src/docker/install.sh /opt/stdsnake video
ARG CUDA=cuda13
RUN sh /src/docker/install.sh /opt/stdsnake "$CUDA"

FROM python:3.12-slim-bookworm
COPY --from=build /opt/stdsnake /opt/stdsnake
# With the back end named, a container that was given no card stops rather than run on the CPU.
ENV PATH=/opt/stdsnake/bin:$PATH \
    STDSNAKE_KERNELS=/opt/stdsnake/kernels \
    STDSNAKE_BACKEND=cuda \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
RUN useradd --uid 10001 --create-home stdsnake && install -d -o stdsnake /data
USER 10001
WORKDIR /data
ENTRYPOINT ["stdsnake"]
CMD ["--help"]
