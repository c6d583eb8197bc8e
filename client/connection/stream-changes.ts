import { sentence } from '../ui/format.ts';
import { toast } from '../ui/toast.tsx';
import { streamPath } from './address.ts';
import { type ApiError, call } from './api.ts';

/** The server's answer when it cannot save: it has no config file, or that is read-only or holds an invalid edit. */
const CANNOT_SAVE = 409;

/**
 * Changes a camera for good. If the server cannot save, a camera must still be able to start and stop, so the change
 * is made for as long as the server runs, and the user is told.
 */
export async function changeStream(method: string, path: string, body?: object): Promise<void> {
  try {
    await call(method, `${path}?save=true`, body);
  } catch (error) {
    const { status, message } = error as ApiError;
    if (status !== CANNOT_SAVE) throw error;
    await call(method, path, body);
    toast(`This lasts only until the server stops. ${sentence(message)}`, 'fault');
  }
}

/** Switching on takes up the mode in which the camera last recorded. */
export function setRecording(name: string, on: boolean): Promise<void> {
  return changeStream('PUT', streamPath(name, '/recording'), { mode: on ? 'on' : 'off' });
}
