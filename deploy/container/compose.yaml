# One daemon, with TLS and tokens. In this folder:
#   install -d -o 7000 -m 0700 secrets
#   docker compose run --rm secure --host farm.example
#   docker compose up --detach
name: kiln

x-kiln: &kiln
  image: kiln
  build:
    context: ../..
    dockerfile: deploy/container/Containerfile
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

services:
  secure:
    <<: *kiln
    profiles: [setup]
    network_mode: none
    entrypoint: [kiln, secure, /secrets]
    volumes: [./secrets:/secrets]

  kilnd:
    <<: *kiln
    restart: unless-stopped
    stop_grace_period: 30s
    ports: ["7000:7000", "7001:7001"]
    tmpfs: [/tmp]
    volumes:
      - data:/var/lib/kiln
      - ./secrets/server:/etc/kiln/access:ro
    healthcheck:
      test: [CMD, kiln, stats, --server, "unix:/var/lib/kiln/admin.sock"]

volumes:
  data:
