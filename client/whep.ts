const RETRY_MS = 1000;

/** Plays a WHEP endpoint in a video element, and reconnects, until the returned function is called. */
export function play(endpoint: URL, video: HTMLVideoElement): () => void {
  let retry: ReturnType<typeof setTimeout> | undefined;
  let hangUp = (): void => {};

  function connect(): void {
    const connection = new RTCPeerConnection({ bundlePolicy: 'max-bundle' });
    let session: URL | undefined;
    hangUp = () => {
      connection.close();
      if (session) fetch(session, { method: 'DELETE', keepalive: true }).catch(() => {});
    };
    const again = (): void => {
      if (connection.signalingState === 'closed') return;
      hangUp();
      retry = setTimeout(connect, RETRY_MS);
    };
    connection.onconnectionstatechange = () =>
      ['disconnected', 'failed'].includes(connection.connectionState) && again();
    video.srcObject = new MediaStream(
      ['video', 'audio'].map((kind) => connection.addTransceiver(kind, { direction: 'recvonly' }).receiver.track),
    );
    negotiate(connection, endpoint, (url) => (session = url)).catch(again);
  }

  connect();
  return () => {
    clearTimeout(retry);
    hangUp();
  };
}

async function negotiate(connection: RTCPeerConnection, endpoint: URL, onSession: (url: URL) => void): Promise<void> {
  const offer = await connection.createOffer();
  const headers = { 'content-type': 'application/sdp' };
  const response = await fetch(endpoint, { method: 'POST', headers, body: offer.sdp });
  if (!response.ok) throw new Error(await response.text());
  const session = new URL(response.headers.get('location')!, endpoint);
  onSession(session);
  // Gathering starts with the local description, so the answer's ICE servers are in time and OPTIONS is not needed.
  const iceServers = parseIceServers(response.headers.get('link') ?? '');
  connection.setConfiguration({ ...connection.getConfiguration(), iceServers });
  // A server behind NAT must send first, so it needs our candidates. Without ICE servers it only answers.
  connection.onicecandidate = ({ candidate }) => {
    if (!candidate?.candidate || iceServers.length === 0) return;
    const trickle = { 'content-type': 'application/trickle-ice-sdpfrag' };
    fetch(session, { method: 'PATCH', headers: trickle, body: `a=${candidate.candidate}\r\n` }).catch(() => {});
  };
  await connection.setLocalDescription(offer);
  await connection.setRemoteDescription({ type: 'answer', sdp: await response.text() });
}

function parseIceServers(links: string): RTCIceServer[] {
  const link = /<(.+?)>; rel="ice-server"(?:; username=("(?:[^"\\]|\\.)*"); credential=("(?:[^"\\]|\\.)*"))?/g;
  return [...links.matchAll(link)].map(([, urls, username, credential]) =>
    username ? { urls, username: JSON.parse(username), credential: JSON.parse(credential) } : { urls },
  );
}
