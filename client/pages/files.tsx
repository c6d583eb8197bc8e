import { CircleAlert, Film, Image, Trash2, Upload as UploadIcon, X } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Upload } from '../../server/http/schemas.ts';
import { call } from '../connection/api.ts';
import { caller } from '../connection/channel.ts';
import { usePolled } from '../connection/use-polled.ts';
import { hrefOf } from '../route.ts';
import { Button } from '../ui/button.tsx';
import { fileSize, sentence } from '../ui/format.ts';
import { Message } from '../ui/message.tsx';
import { report } from '../ui/toast.tsx';
import { useTitle } from '../ui/use-title.ts';
import { DownloadButton, pollInterval, Progress, uploadPath, UploadStatus } from './upload-parts.tsx';
import { sendFiles, transfers } from './transfers.ts';

/** The first click of a double click may have removed a row, and the next row's bin has then moved under the pointer. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail > 1) event.stopPropagation();
}

export function FilesPage(): JSX.Element {
  useTitle('Files');
  const picker = useRef<HTMLInputElement>(null);
  const { data: uploads = [], error, refresh } = usePolled<Upload[]>('api/jobs', (all) => pollInterval(...all));
  useEffect(refresh, [transfers.value.length]);
  const limit = fileSize(caller.value!.maxUploadBytes);

  function pick({ currentTarget: input }: { currentTarget: HTMLInputElement }): void {
    void sendFiles([...input.files!]);
    input.value = '';
  }

  return (
    <main class="page narrow">
      <header>
        <h1>Files</h1>
      </header>
      <div class="empty">
        <Message
          icon={UploadIcon}
          title="Drop a video or a photo"
          detail={`Tune it on a preview, process it on the server, and download the result. Up to ${limit}.`}
        >
          <Button look="primary" onClick={() => picker.current!.click()}>
            Choose files
          </Button>
        </Message>
        <input ref={picker} type="file" multiple hidden onChange={pick} />
      </div>
      {error && <p class="problem">{sentence(error.message)}</p>}
      <ul class="rows" onClickCapture={ignoreSecondClick}>
        {transfers.value.map(({ id, name, share, error: refusal, remove }) => (
          <li key={id} class={refusal ? 'fault' : ''}>
            {refusal ? <CircleAlert size={18} aria-hidden /> : <UploadIcon size={18} aria-hidden />}
            <div>
              <b>{name}</b>
              {refusal ? <p role="alert">{sentence(refusal)}</p> : <Progress label="Uploading" share={share} />}
            </div>
            <Button icon={X} label={`${refusal ? 'Dismiss' : 'Cancel'} ${name}`} onClick={remove} />
          </li>
        ))}
        {uploads.map((upload) => (
          <li key={upload.id} class={upload.error ? 'fault' : ''}>
            {upload.media.kind === 'video' ? <Film size={18} aria-hidden /> : <Image size={18} aria-hidden />}
            <div>
              <a href={hrefOf('files', upload.id)}>{upload.name}</a>
              <UploadStatus upload={upload} />
            </div>
            {upload.result && <DownloadButton upload={upload} label={`Download ${upload.result.name}`} />}
            <Button
              icon={Trash2}
              label={`Delete ${upload.name}`}
              onClick={() => call('DELETE', uploadPath(upload.id)).then(refresh, report)}
            />
          </li>
        ))}
      </ul>
    </main>
  );
}
