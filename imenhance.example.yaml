# yaml-language-server: $schema=imenhance.schema.json
#
# Copy this to imenhance.yaml, keep what you need, and run `imenhance serve`.
# Edits apply while the server runs. Only `version` is required, and relative paths start at this file's folder.
version: 1

streams:
  front-door:
    # ${NAME} is an environment variable, and ${NAME:-text} has a default. A password needs no escaping.
    source: rtsp://admin:${FRONT_DOOR_PASSWORD}@192.0.2.10/stream1
    preset: night # none, classic, auto (the default), night, or one of your own below
    record: both # off (the default), enhanced, original or both

  yard:
    # An rtsps:// camera that signs its own certificate needs #fingerprint=... at the end, as its error shows.
    source: rtsp://192.0.2.11/stream1
    preset: foggy
    set: [unsharp.amount=0.8] # changes to the preset, as with --set
    rtspTransport: udp
    # publish: rtsp://192.0.2.5:8554/yard # or rtmp://, srt://, https:// for WHIP, or a list of them
    alwaysOn: true # keep enhancing while nobody watches

  phone:
    source: whip # OBS or a browser publishes to /whip/phone
    chain: # stages of its own, in place of a preset
      - { stage: gain, factor: 1.5 }

# Named chains, for streams, the page and `imenhance process --preset`. `imenhance stages` lists the stages.
presets:
  foggy:
    - { stage: normalize, adaptive: true }
    - { stage: unsharp, amount: 0.5 }

recording:
  folder: recordings
  segmentSeconds: 300
  # Nothing is deleted unless you set one of these.
  # keepDays: 14
  # keepGigabytes: 500

# Every request needs a token. Without one here, the server makes one and keeps it: see `imenhance token`.
host: 0.0.0.0
port: 8080
token: ${IMENHANCE_TOKEN}

# Tokens that can do one thing.
# tokens:
#   - token: ${DASHBOARD_TOKEN}
#     role: view # or publish
#     streams: [front-door, yard]

# HTTPS, by itself or through a reverse proxy.
# tls: { cert: fullchain.pem, key: privkey.pem }
# publicUrl: https://example.com/cameras

# Other websites that may embed the player or call the API.
# origins: [https://dashboard.example.com]

# The API and the page may use the videos and LUTs in this folder, and no other file.
# mediaFolder: media

# How media reaches viewers through NAT or Docker.
# webrtc:
#   port: 8080
#   announce: [example.com]

limits:
  viewers: 500
