# From the repository's root: docker build -f deploy/Dockerfile -t imenhance .
FROM node:26-trixie-slim AS build
WORKDIR /source
COPY . .
RUN npm pack --pack-destination /tmp \
 && npm install --global --prefix /opt/imenhance --ignore-scripts /tmp/imenhance-*.tgz

FROM node:26-trixie-slim
# The Vulkan loader, and what NVIDIA's driver needs beside it. For an Intel or AMD card, add mesa-vulkan-drivers.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates libegl1 libvulkan1 libxext6 \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o node -g node /data
COPY --from=build /opt/imenhance /opt/imenhance
ENV PATH=/opt/imenhance/bin:$PATH NVIDIA_DRIVER_CAPABILITIES=graphics,utility,video
USER node
# It holds the config file, the recordings, and imenhance.state, with the token and the certificate.
WORKDIR /data
VOLUME /data
EXPOSE 8080/tcp 8080/udp
ENTRYPOINT ["imenhance"]
CMD ["serve", "--host", "0.0.0.0"]
