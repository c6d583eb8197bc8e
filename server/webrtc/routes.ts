import { randomUUID } from 'node:crypto';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { refuse } from '../refusal.ts';
import type { StreamRegistry } from '../streams/registry.ts';
import type { Stream } from '../streams/stream.ts';
import type { IceServer, MediaNetwork } from './network.ts';
import { SDP } from './offer.ts';
import type { Peer } from './peer.ts';
import { acceptPublisher } from './publisher.ts';
import { acceptViewer } from './viewer.ts';

const TRICKLE = 'application/trickle-ice-sdpfrag';
/** Chromium's offer, with every codec that it has, is under 10 kB. */
const MAX_SDP_BYTES = 64 * 1024;
const PROTOCOLS = {
  whep: { accept: acceptViewer, access: 'view', countsAs: 'viewers' },
  whip: { accept: acceptPublisher, access: 'publish', countsAs: 'publishers' },
} as const;

export interface WebRtcRoutesOptions {
  readonly streams: StreamRegistry;
  readonly network: MediaNetwork;
}

/**
 * WHEP and WHIP (RFC 9725): `/whep/:name` and `/whip/:name` create sessions at `.../:name/:session`. Some players send
 * no Authorization to a session's URL, so that URL is unguessable and is itself the credential.
 */
export async function webRtcRoutes(app: FastifyInstance, { streams, network }: WebRtcRoutesOptions): Promise<void> {
  const sessions = new Map<string, Peer>();
  app.removeAllContentTypeParsers();
  app.addContentTypeParser([SDP, TRICKLE], { parseAs: 'string', bodyLimit: MAX_SDP_BYTES }, (_request, body, done) =>
    done(null, body),
  );
  app.addHook('onClose', () => Promise.all([...sessions.values()].map((peer) => peer.close())));

  const streamNamed = (name: string): Stream => streams.get(name) ?? refuse(404, 'there is no such stream');
  const sessionAt = (id: string): Peer => sessions.get(id) ?? refuse(404, 'there is no such session');
  const advertise = (reply: FastifyReply): FastifyReply =>
    network.options.iceServers?.length ? reply.header('link', network.options.iceServers.map(iceServerLink)) : reply;

  for (const [protocol, { accept, access, countsAs }] of Object.entries(PROTOCOLS)) {
    type Endpoint = { Params: { name: string }; Querystring: { view?: string }; Body?: string };
    type Session = { Params: { session: string }; Body?: string };
    const endpoint = `/${protocol}/:name`;

    app.route<Endpoint>({
      method: ['OPTIONS', 'GET'],
      url: endpoint,
      config: { access },
      handler: (request, reply) => {
        streamNamed(request.params.name);
        return advertise(reply).header('accept-post', SDP).code(204).send();
      },
    });

    app.post<Endpoint>(endpoint, { config: { access } }, async (request, reply) => {
      const stream = streamNamed(request.params.name);
      if (request.mediaType !== SDP) refuse(415, `an offer's Content-Type is ${SDP}`);
      const id = randomUUID();
      const leave = request.countConnection(countsAs, () => void sessions.get(id)?.close());
      const peer = await accept(network, stream, request.body ?? '', request.query.view).catch((error: unknown) => {
        leave();
        throw error;
      });
      sessions.set(id, peer);
      peer.once('close', leave).once('close', () => sessions.delete(id));
      const answer = await peer.answer(request.socket.localAddress).catch(async (error: unknown) => {
        await peer.close();
        throw error;
      });
      // OBS needs a Location from the root, without a query.
      const location = `${app.prefix}/${protocol}/${encodeURIComponent(stream.name)}/${id}`;
      return advertise(reply)
        .headers({ location, etag: `"${id}"`, 'accept-patch': TRICKLE })
        .type(SDP)
        .code(201)
        .send(Buffer.from(answer));
    });

    app.patch<Session>(`${endpoint}/:session`, { config: { access: 'open' } }, async (request, reply) => {
      await sessionAt(request.params.session).trickle(request.body ?? '');
      return reply.code(204).send();
    });

    app.delete<Session>(`${endpoint}/:session`, { config: { access: 'open' } }, async (request, reply) => {
      await sessionAt(request.params.session).close();
      return reply.code(200).send();
    });
  }
}

function iceServerLink({ urls, username, credential = '' }: IceServer): string {
  const link = `<${urls}>; rel="ice-server"`;
  if (username === undefined) return link;
  return `${link}; username=${JSON.stringify(username)}; credential=${JSON.stringify(credential)}; credential-type="password"`;
}
