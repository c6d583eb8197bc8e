import { useSignal } from '@preact/signals';
import { KeyRound, Unplug, VideoOff } from 'lucide-preact';
import type { JSX, RefObject } from 'preact';
import { useRef } from 'preact/hooks';
import type { StreamInfo } from '../../server/http/schemas.ts';
import { caller, link, streamNamed } from '../connection/channel.ts';
import { Blocked, FALLEN_BACK } from '../player/blocked.tsx';
import { SnapshotButton, SoundButton } from '../player/live-controls.tsx';
import { LivePicture, usePlayback } from '../player/live-picture.tsx';
import { FullScreenButton } from '../player/view-controls.tsx';
import { Message } from '../ui/message.tsx';
import { useTitle } from '../ui/use-title.ts';

/** One stream and nothing else, to share or to embed. */
export function WatchPage({ name: asked }: { readonly name: string }): JSX.Element {
  // A link follows its camera through a change of name.
  const covered = caller.value?.streams;
  const name = covered?.length === 1 ? covered[0] : asked;
  useTitle(name);
  const page = useRef<HTMLElement>(null);
  const stream = link.value === 'locked' ? undefined : streamNamed(name);
  const absence = {
    connecting: <Message title="Connecting" />,
    lost: <Message icon={Unplug} fault title="The server cannot be reached" detail="This page keeps trying." />,
    locked: (
      <Message
        icon={KeyRound}
        fault
        title="This link is not valid"
        detail="It may have expired or been withdrawn. Ask for a new one."
      />
    ),
    online: <Message icon={VideoOff} title="There is no such stream" detail="It plays here as soon as it is added." />,
  };
  return (
    <main ref={page} class="watch">
      <h1 class="unseen">{name}</h1>
      {stream ? <Player key={name} stream={stream} page={page} /> : <div class="cover">{absence[link.value]}</div>}
    </main>
  );
}

function Player({
  stream,
  page,
}: {
  readonly stream: StreamInfo;
  readonly page: RefObject<HTMLElement | null>;
}): JSX.Element {
  const heard = useSignal(false);
  const playback = usePlayback(stream.name, { heard: heard.value });
  const { blockage } = playback.trouble.value;
  return (
    <>
      <LivePicture stream={stream} playback={playback} />
      {blockage && <Blocked blockage={blockage} title={FALLEN_BACK} />}
      <div class="floating">
        <SoundButton stream={stream} heard={heard} />
        <SnapshotButton stream={stream} />
        <FullScreenButton target={page} />
      </div>
    </>
  );
}
