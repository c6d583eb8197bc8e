import { useSignal } from '@preact/signals';
import { ChevronLeft, FileX, ImageOff, Play } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import type { Upload } from '../../server/http/schemas.ts';
import { call } from '../connection/api.ts';
import { catalogue, presets } from '../connection/channel.ts';
import { usePolled } from '../connection/use-polled.ts';
import { FilePreview } from '../media/file-preview.ts';
import { FullScreenButton, LayoutPicker, ZoomControls } from '../player/view-controls.tsx';
import { type Layout, Viewer } from '../player/viewer.tsx';
import { Zoom } from '../player/zoom.ts';
import { hrefOf } from '../route.ts';
import { type Tuning, TuningPanel } from '../tuning/tuning-panel.tsx';
import { Button } from '../ui/button.tsx';
import { clock, fileSize, sentence } from '../ui/format.ts';
import { Message } from '../ui/message.tsx';
import { report } from '../ui/toast.tsx';
import { useTitle } from '../ui/use-title.ts';
import { describeMedia, DownloadButton, isBusy, uploadPath, UploadStatus, pollInterval } from './upload-parts.tsx';

/** By upload, for as long as the page is open: its tuning now, and the one that its result was made with. */
const tunings = new Map<string, { current?: Tuning; processed?: Tuning }>();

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

function defaultTuning(): Tuning {
  const preset = catalogue.value!.defaultPreset;
  return { preset, chain: presets.value.find(({ name }) => name === preset)!.chain };
}

function Editor({ upload, refresh }: { readonly upload: Upload; refresh(): void }): JSX.Element {
  const { id, media } = upload;
  const kept = useMemo(() => tunings.get(id) ?? tunings.set(id, {}).get(id)!, [id]);
  const tuning = useSignal(kept.current ?? defaultTuning());
  const time = useSignal(0);
  const layout = useSignal<Layout>('wipe');
  const stage = useRef<HTMLElement>(null);
  const zoom = useMemo(() => new Zoom(), []);
  const preview = useMemo(() => new FilePreview(uploadPath(id, '/preview')), [id]);
  const { chain } = tuning.value;
  useEffect(() => preview.show({ time: time.value, chain }), [preview, time.value, chain]);
  const [shown, error] = [preview.shown.value, preview.error.value];
  const outdated = kept.processed !== undefined && kept.processed.chain !== chain;
  const ready = upload.state === 'done';

  async function process(): Promise<void> {
    const started = (kept.current = tuning.value);
    await call('POST', uploadPath(id, '/start'), { chain: started.chain });
    kept.processed = started;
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
        {media.kind === 'video' && media.duration && (
          <div class="scrubber">
            <b>{clock(time.value, 1)}</b>
            <input
              type="range"
              aria-label="Time"
              aria-valuetext={clock(time.value, 1)}
              min={0}
              max={Math.floor(10 * media.duration) / 10}
              step={0.1}
              value={time.value}
              style={{ '--from': '0%', '--to': `${(100 * time.value) / media.duration}%` }}
              onInput={(event) => (time.value = event.currentTarget.valueAsNumber)}
            />
            <span>{clock(media.duration, 1)}</span>
          </div>
        )}
        <div class="toolbar">
          <LayoutPicker value={layout.value} onChange={(chosen) => (layout.value = chosen)} />
          <ZoomControls zoom={zoom} />
          <div class="end">
            <FullScreenButton target={stage} />
          </div>
        </div>
      </section>
      <TuningPanel tuning={tuning.value} onChange={(changed) => (tuning.value = kept.current = changed)}>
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
            {upload.result?.warnings.map((warning) => (
              <p key={warning} class="wide hint">
                {sentence(warning)}
              </p>
            ))}
            <Button
              class="wide"
              look={ready && !outdated ? undefined : 'primary'}
              icon={Play}
              onClick={() => process().catch(report)}
            >
              {ready ? 'Process again' : 'Process'}
            </Button>
            {ready && (
              <DownloadButton class="wide" upload={upload} look={outdated ? undefined : 'primary'}>
                Download{outdated && ' the earlier result'} ({fileSize(upload.result!.bytes)})
              </DownloadButton>
            )}
          </>
        )}
      </TuningPanel>
    </main>
  );
}
