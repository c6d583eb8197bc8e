import { authorization } from './address.ts';

const UNREACHABLE = 'the server cannot be reached';

/** `status` is 0 if no answer came. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may work later. */
  get passing(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** A proxy in front of the server may answer with a page of its own. */
function refusal(status: number, body: string): ApiError {
  try {
    return new ApiError(status, JSON.parse(body).message);
  } catch {
    return new ApiError(status, status === 0 ? UNREACHABLE : `the server answered with error ${status}`);
  }
}

/** Rejects with an `ApiError` unless the answer is a success. A body that is not text is sent as JSON. */
export async function call(
  method: string,
  path: string,
  body?: unknown,
  type = 'application/json',
  signal?: AbortSignal,
): Promise<Response> {
  const response = await fetch(path, {
    method,
    signal,
    // It may be sent as the page closes.
    keepalive: method === 'DELETE',
    headers: { ...authorization(), ...(body !== undefined && { 'content-type': type }) },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  }).catch(() => Promise.reject(new ApiError(0, UNREACHABLE)));
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

export async function api<Result>(method: string, path: string, body?: object, signal?: AbortSignal): Promise<Result> {
  return (await call(method, path, body, undefined, signal)).json();
}

/** `fetch` cannot tell how much it has sent. */
export function sendFile<Result>(
  path: string,
  file: File,
  onProgress: (share: number) => void,
  signal: AbortSignal,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open('POST', path);
    const headers = { ...authorization(), 'content-type': 'application/octet-stream' };
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onloadend = () =>
      request.status === 201
        ? resolve(JSON.parse(request.response))
        : reject(refusal(request.status, request.response));
    signal.addEventListener('abort', () => request.abort());
    request.send(file);
  });
}
