import { useSignal } from '@preact/signals';
import { ChevronLeft, FileX, ImageOff, Play } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import type { Chain } from '../../pipeline/chain/chain.ts';
import type { Upload } from '../../server/http/schemas.ts';
import { call } from '../connection/api.ts';
import { catalogue, presets } from '../connection/channel.ts';
import { usePolled } from '../connection/use-polled.ts';
import { DrawingArea } from '../drawing/drawing-area.tsx';
import { Drawing } from '../drawing/drawing.ts';
import { FilePreview } from '../media/file-preview.ts';
import { FrameCursor } from '../media/frame-cursor.ts';
import { Scrubber } from '../player/scrubber.tsx';
import { FullScreenButton, LayoutPicker, ZoomControls } from '../player/view-controls.tsx';
import { type Layout, Viewer } from '../player/viewer.tsx';
import { Zoom } from '../player/zoom.ts';
import { hrefOf } from '../route.ts';
import { type Tuning, TuningPanel } from '../tuning/tuning-panel.tsx';
import { Button } from '../ui/button.tsx';
import { fileSize, sentence } from '../ui/format.ts';
import { Message } from '../ui/message.tsx';
import { report } from '../ui/toast.tsx';
import { useTitle } from '../ui/use-title.ts';
import {
  describeExpiry,
  describeMedia,
  DownloadButton,
  isBusy,
  uploadPath,
  UploadStatus,
  pollInterval,
} from './upload-parts.tsx';

/** By upload, for as long as the page is open: the tuning that the user has chosen. */
const tunings = new Map<string, Tuning>();

export function FilePage({ id }: { readonly id: string }): JSX.Element {
  const { data: upload, error, refresh } = usePolled<Upload>(uploadPath(id), pollInterval);
  useTitle(upload?.name ?? 'Files');
  if (upload) return <Editor upload={upload} refresh={refresh} />;
  return (
    <main class="alone">
      <h1 class="unseen">File</h1>
      {error ? (
        <Message icon={FileX} fault title="This file cannot be opened" detail={sentence(error.message)}>
          <Button href={hrefOf('files')}>All files</Button>
        </Message>
      ) : (
        <Message title="Opening" />
      )}
    </main>
  );
}

function sameChain(a: Chain, b: Chain): boolean {
  const text = (chain: Chain): string =>
    JSON.stringify(chain.map((step) => Object.entries({ ...step, bypass: Boolean(step.bypass) }).sort()));
  return text(a) === text(b);
}

/** The tuning of the result that Download gives, or else of the job that was started last, or else the default. */
function tuningOf({ result, chain: started }: Upload): Tuning {
  const chain =
    result?.chain ?? started ?? presets.value.find(({ name }) => name === catalogue.value!.defaultPreset)!.chain;
  return { chain, preset: presets.value.find((preset) => sameChain(preset.chain, chain))?.name };
}

function Editor({ upload, refresh }: { readonly upload: Upload; refresh(): void }): JSX.Element {
  const { id, media } = upload;
  const chosen = useSignal(tunings.get(id));
  // Each answer of the server has its own copy of the chain, which must not count as a change.
  const stored = tuningOf(upload);
  const initial = useMemo(() => stored, [JSON.stringify(stored)]);
  const tuning = chosen.value ?? initial;
  const cursor = useMemo(() => new FrameCursor(uploadPath(id, '/frame')), [id]);
  const time = cursor.time.value;
  const drawing = useMemo(() => new Drawing(), []);
  const layout = useSignal<Layout>('wipe');
  const stage = useRef<HTMLElement>(null);
  const zoom = useMemo(() => new Zoom(), []);
  const preview = useMemo(() => new FilePreview(uploadPath(id, '/preview')), [id]);
  const { chain } = tuning;
  useEffect(() => preview.show({ time, chain }), [preview, time, chain]);
  const [shown, error] = [preview.shown.value, preview.error.value];
  const { result } = upload;
  const outdated = result && !sameChain(result.chain, chain);

  function choose(changed: Tuning): void {
    tunings.set(id, (chosen.value = changed));
  }

  async function process(): Promise<void> {
    await call('POST', uploadPath(id, '/start'), { chain });
    refresh();
  }

  return (
    <main class="workspace">
      <header>
        <Button icon={ChevronLeft} label="All files" href={hrefOf('files')} />
        <h1>{upload.name}</h1>
        <p class="facts">{describeMedia(upload)}</p>
      </header>
      <section ref={stage} class="stage" aria-label="Preview">
        <DrawingArea drawing={drawing} subject={{ path: uploadPath(id), chain, frame: { chain, time } }}>
          <Viewer layout={layout.value} zoom={zoom} size={media} {...shown}>
            {(error || !shown) && (
              <div class="cover">
                {error ? (
                  <Message icon={ImageOff} fault title="No preview" detail={sentence(error.message)} />
                ) : (
                  <Message title="Making a preview" />
                )}
              </div>
            )}
          </Viewer>
        </DrawingArea>
        {media.kind === 'video' && <Scrubber cursor={cursor} duration={media.duration} />}
        <div class="toolbar">
          <LayoutPicker value={layout.value} onChange={(each) => (layout.value = each)} />
          <ZoomControls zoom={zoom} />
          <div class="end">
            <FullScreenButton target={stage} />
          </div>
        </div>
      </section>
      <TuningPanel tuning={tuning} drawing={drawing} findings={preview.findings.value} onChange={choose}>
        {isBusy(upload) ? (
          <div class="wide running">
            <UploadStatus upload={upload} />
            <Button onClick={() => call('POST', uploadPath(id, '/cancel')).then(refresh, report)}>Cancel</Button>
          </div>
        ) : (
          <>
            {upload.error && (
              <p class="wide problem" role="alert">
                {sentence(upload.error)}
              </p>
            )}
            {result?.warnings.map((warning) => (
              <p key={warning} class="wide hint">
                {sentence(warning)}
              </p>
            ))}
            <Button
              class="wide"
              look={result && !outdated ? undefined : 'primary'}
              icon={Play}
              onClick={() => process().catch(report)}
            >
              {result ? 'Process again' : 'Process'}
            </Button>
            {result && (
              <DownloadButton class="wide" upload={upload} look={outdated ? undefined : 'primary'}>
                Download{outdated && ' the earlier result'} ({fileSize(result.bytes)})
              </DownloadButton>
            )}
            <p class="wide hint">{describeExpiry(upload)}, counted from when you leave this page.</p>
          </>
        )}
      </TuningPanel>
    </main>
  );
}
