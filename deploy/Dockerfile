# From the top of the repository: docker build -f deploy/Dockerfile -t steer .
FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /steer ./cmd/steer

FROM debian:trixie-slim
# Perks are scripts: add the programs that yours call.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git python3 \
	&& rm -rf /var/lib/apt/lists/* \
	&& useradd --create-home --uid 10001 steer \
	&& install -d -o steer -g steer -m 700 /srv/steer /home/steer/.config /home/steer/.config/steer
COPY --from=build /steer /usr/local/bin/steer
USER steer
WORKDIR /srv/steer
EXPOSE 5773 7773 8773
ENTRYPOINT ["steer"]
CMD ["serve", "--help"]
