import { computed, signal, useSignal } from '@preact/signals';
import { useEffect } from 'preact/hooks';
import type { Upload } from '../../server/http/schemas.ts';
import { type ApiError, sendFile } from '../connection/api.ts';
import { caller } from '../connection/channel.ts';
import { go, route } from '../route.ts';
import { fileSize } from '../ui/format.ts';
import { toast } from '../ui/toast.tsx';

export interface Transfer {
  readonly id: number;
  readonly name: string;
  readonly share: number;
  readonly error?: string;
  /** Whether the error is a lost connection, as at a reload, and not a refusal. */
  readonly cutOff?: boolean;
  /** Cancels it, or dismisses its error. */
  remove(): void;
}

/** The names of the files that this tab has yet to send. A browser forgets the files themselves at a reload. */
const UNSENT_KEY = `imenhance.unsent ${location.pathname}`;

let lastId = 0;

/** Files on their way to the server, and those that did not get there. They go on while other pages are shown. */
export const transfers = signal<readonly Transfer[]>([]);

function update(id: number, changes: Partial<Transfer>): undefined {
  transfers.value = transfers.value.map((each) => (each.id === id ? { ...each, ...changes } : each));
}

function drop(id: number): void {
  transfers.value = transfers.value.filter((each) => each.id !== id);
}

/** Asks before a reload drops files, and lists those that one has dropped. Call it once, as the studio starts. */
export function guardTransfers(): void {
  const unsent = computed(() =>
    transfers.value.filter(({ error, cutOff }) => !error || cutOff).map(({ name }) => name),
  );
  addEventListener('beforeunload', (event) => {
    if (transfers.peek().some(({ error }) => !error)) event.preventDefault();
  });
  try {
    transfers.value = JSON.parse(sessionStorage.getItem(UNSENT_KEY) ?? '[]').map((name: string) => {
      const id = ++lastId;
      return { id, name, share: 0, error: 'it was not sent: choose it again', cutOff: true, remove: () => drop(id) };
    });
    unsent.subscribe((names) => sessionStorage.setItem(UNSENT_KEY, JSON.stringify(names)));
  } catch {
    // A frame in another site's page may have no storage.
  }
  const { length } = unsent.peek();
  if (length > 0) toast(`${length === 1 ? 'A file was' : `${length} files were`} not sent. See Files.`, 'fault');
}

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
  const [id, { name, size }, cancel] = [++lastId, file, new AbortController()];
  const remove = (): void => {
    cancel.abort();
    drop(id);
  };
  transfers.value = [
    ...transfers.value.filter((each) => !each.cutOff || each.name !== name),
    { id, name, share: 0, remove },
  ];
  return async () => {
    const { maxUploadBytes } = caller.peek()!;
    if (cancel.signal.aborted) return undefined;
    if (size === 0) return update(id, { error: 'this file is empty' });
    if (size > maxUploadBytes)
      return update(id, { error: `it is over this server's limit of ${fileSize(maxUploadBytes)}` });
    const path = `api/jobs?${new URLSearchParams({ name })}`;
    return sendFile<Upload>(path, file, (share) => update(id, { share }), cancel.signal).then(
      (upload) => (remove(), upload),
      ({ message, status }: ApiError) => update(id, { error: message, cutOff: status === 0 }),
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
