import type { JSX } from 'preact';
import type { StreamInfo } from '../../server/http/schemas.ts';
import { link } from '../connection/channel.ts';
import { dimensions, sentence } from '../ui/format.ts';

interface Props {
  readonly stream: StreamInfo;
}

const STATES = { connecting: 'Connecting', live: 'Live', idle: 'Ready', offline: 'Offline' };
const RECORDING = { waiting: 'Waiting to record', recording: 'Recording', failed: 'Recording failed' };
/** Worst first: the badge shows the worst state that any target has. */
const PUBLISHING = [
  { state: 'failed', tone: 'offline', text: 'Publishing failed' },
  { state: 'connecting', tone: 'connecting', text: 'Starting to publish' },
  { state: 'publishing', tone: 'live', text: 'Publishing' },
] as const;

/** The size, rate and audience of a stream, as far as they are known. */
export function factsOf({ output, input, state, fps, viewers, cause }: StreamInfo): string[] {
  const size = output ?? input;
  if (cause || !size) return [];
  if (link.value !== 'online') return [dimensions(size)];
  const live = state === 'live' && fps > 0 ? [`${Math.round(fps)} fps`] : [];
  return [dimensions(size), ...live, ...(viewers > 1 ? [`${viewers} viewers`] : [])];
}

export function Badges({ stream: { state, cause, recording, publishing, unsaved } }: Props): JSX.Element {
  // What was last heard may no longer be true.
  if (link.value !== 'online') return <span class="badge connecting">No connection</span>;
  const waits = cause?.code === 'no-publisher';
  const worst = PUBLISHING.find((each) => publishing.some((target) => target.state === each.state));
  const targets = publishing.map((each) => `${each.target}: ${each.state}`).join('\n');
  return (
    <>
      <span class={`badge ${waits ? 'idle' : state}`}>{waits ? 'Waiting' : STATES[state]}</span>
      {recording.state !== 'off' && <span class="badge offline">{RECORDING[recording.state]}</span>}
      {worst && (
        <span class={`badge targets ${worst.tone}`} title={targets}>
          {worst.text}
        </span>
      )}
      {unsaved.length > 0 && (
        <span class="badge connecting roomy" title={`A restart would undo the changes to: ${unsaved.join(', ')}`}>
          Unsaved
        </span>
      )}
    </>
  );
}

/** Why recording or publishing does not work. */
export function OutputFaults({ stream: { recording, publishing } }: Props): JSX.Element {
  const faults = [
    recording.error && `Recording has stopped. ${sentence(recording.error)}`,
    ...publishing.map(({ target, error }) => error && `Cannot publish to ${target}. ${sentence(error)}`),
  ];
  return (
    <>
      {faults.filter(Boolean).map((text, index) => (
        <p key={index} class="banner" role="alert">
          {text}
        </p>
      ))}
    </>
  );
}
