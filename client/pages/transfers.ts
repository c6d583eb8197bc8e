import { signal, useSignal } from '@preact/signals';
import { useEffect } from 'preact/hooks';
import type { Upload } from '../../server/http/schemas.ts';
import { sendFile } from '../connection/api.ts';
import { caller } from '../connection/channel.ts';
import { go, route } from '../route.ts';
import { fileSize } from '../ui/format.ts';

export interface Transfer {
  readonly file: File;
  readonly share: number;
  readonly error?: string;
  /** Cancels it, or dismisses its error. */
  remove(): void;
}

/** Files on their way to the server, and those that it refused. They go on while other pages are shown. */
export const transfers = signal<readonly Transfer[]>([]);

/** Sends files one after another. A single one opens as soon as it is there. */
export async function sendFiles(files: readonly File[]): Promise<void> {
  go('files');
  for (const send of files.map(enqueue)) {
    const upload = await send();
    const { section, item } = route.peek();
    if (upload && files.length === 1 && section === 'files' && !item) go('files', upload.id);
  }
}

function enqueue(file: File): () => Promise<Upload | undefined> {
  const cancel = new AbortController();
  const update = (changes: Partial<Transfer>): undefined =>
    void (transfers.value = transfers.value.map((each) => (each.file === file ? { ...each, ...changes } : each)));
  const remove = (): void => {
    cancel.abort();
    transfers.value = transfers.value.filter((each) => each.file !== file);
  };
  transfers.value = [...transfers.value, { file, share: 0, remove }];
  return async () => {
    const { maxUploadBytes } = caller.peek()!;
    if (cancel.signal.aborted) return undefined;
    if (file.size > maxUploadBytes)
      return update({ error: `it is over this server's limit of ${fileSize(maxUploadBytes)}` });
    const path = `api/jobs?${new URLSearchParams({ name: file.name })}`;
    return sendFile<Upload>(path, file, (share) => update({ share }), cancel.signal).then(
      (upload) => (remove(), upload),
      ({ message }: Error) => update({ error: message }),
    );
  };
}

/** Takes files that are dropped anywhere on the page. True while some are held over it. */
export function useDroppedFiles(): boolean {
  const over = useSignal(false);
  useEffect(() => {
    const follow = (event: DragEvent): void => {
      if (caller.peek()?.role !== 'admin' || !event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      over.value = event.type === 'dragover' || (event.type === 'dragleave' && event.relatedTarget !== null);
      if (event.type === 'drop') void sendFiles([...event.dataTransfer.files]);
    };
    const listening = new AbortController();
    for (const type of ['dragover', 'dragleave', 'drop'] as const) addEventListener(type, follow, listening);
    return () => listening.abort();
  }, []);
  return over.value;
}
