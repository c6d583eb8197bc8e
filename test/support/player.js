// A bare WHEP player and WHIP publisher, evaluated in a browser. It owes nothing to the product's own page.
globalThis.peers = {
  all: {},

  /** Options: `kinds`, `sound`, `codec`, `configuration`, `candidates` (a pattern of those to keep), `port` (sends media there instead). */
  async play(id, url, options = {}) {
    const started = performance.now();
    const connection = new RTCPeerConnection(options.configuration);
    const video = Object.assign(document.createElement('video'), {
      id,
      autoplay: true,
      muted: !options.sound,
      width: 160,
    });
    document.body.append(video);
    const peer = (this.all[id] = { connection, video, frames: [] });
    const transceivers = (options.kinds ?? ['video', 'audio']).map((kind) =>
      connection.addTransceiver(kind, { direction: 'recvonly' }),
    );
    this.prefer(transceivers[0], options.codec);
    connection.ontrack = ({ streams }) => (video.srcObject = streams[0]);
    const onFrame = (_now, { width }) => {
      peer.firstPicture ??= performance.now() - started;
      peer.frames.push({ at: Date.now(), width, ...peer.inspect?.(video) });
      video.requestVideoFrameCallback(onFrame);
    };
    video.requestVideoFrameCallback(onFrame);
    await this.negotiate(peer, url, options);
  },

  /** Publishes the fake camera and microphone. */
  async publish(id, url, options = {}) {
    const media = await navigator.mediaDevices.getUserMedia({ video: { width: 320, height: 240 }, audio: true });
    const peer = (this.all[id] = { connection: new RTCPeerConnection(), media });
    for (const track of media.getTracks()) {
      const transceiver = peer.connection.addTransceiver(track, { direction: 'sendonly', streams: [media] });
      if (track.kind === 'video') this.prefer(transceiver, options.codec);
    }
    await this.negotiate(peer, url, options);
  },

  prefer(transceiver, codec) {
    const wanted = ({ mimeType }) => [`video/${codec}`, 'video/rtx'].includes(mimeType);
    if (codec) transceiver.setCodecPreferences(RTCRtpReceiver.getCapabilities('video').codecs.filter(wanted));
  },

  async negotiate(peer, url, { candidates = '', port }) {
    const { connection } = peer;
    await connection.setLocalDescription();
    while (connection.getConfiguration().iceServers?.length && connection.iceGatheringState !== 'complete') {
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    const offer = connection.localDescription.sdp;
    const body = port ? offer.replaceAll(/^a=candidate.*\r\n/gm, '') : offer;
    const response = await fetch(url, { method: 'POST', headers: { 'content-type': 'application/sdp' }, body });
    if (response.status !== 201) throw new Error(`${response.status} ${await response.text()}`);
    peer.session = new URL(response.headers.get('location'), url).href;
    const sdp = (await response.text()).replaceAll(/^a=candidate.*\r\n/gm, (line) => {
      if (!new RegExp(candidates).test(line)) return '';
      return port ? line.replace(/\d+ typ/, `${port} typ`) : line;
    });
    await connection.setRemoteDescription({ type: 'answer', sdp });
  },

  /** The `inbound-rtp` statistics of each kind, and the chosen route. */
  async stats(id) {
    const { connection, firstPicture } = this.all[id];
    const report = await connection.getStats();
    const all = [...report.values()];
    const inbound = (kind) => all.find((each) => each.type === 'inbound-rtp' && each.kind === kind) ?? {};
    const pair = all.find(({ type, nominated }) => type === 'candidate-pair' && nominated);
    return {
      state: connection.connectionState,
      firstPicture,
      video: inbound('video'),
      audio: inbound('audio'),
      codec: report.get(inbound('video').codecId)?.mimeType,
      local: report.get(pair?.localCandidateId),
      remote: report.get(pair?.remoteCandidateId),
    };
  },

  /** The frames shown since the last call. */
  frames(id) {
    return this.all[id].frames.splice(0);
  },

  /** Without `polite`, no DELETE is sent. */
  async close(id, polite = true) {
    const { connection, video, media, session } = this.all[id];
    delete this.all[id];
    if (polite) await fetch(session, { method: 'DELETE' });
    connection.close();
    video?.remove();
    for (const track of media?.getTracks() ?? []) track.stop();
  },
};
