import { useSignal } from '@preact/signals';
import { Webcam } from 'lucide-preact';
import type { JSX } from 'preact';
import { secureAddress, token } from '../connection/address.ts';
import { DeviceCamera } from '../media/device-camera.ts';
import { go } from '../route.ts';
import { Button } from '../ui/button.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { report } from '../ui/toast.tsx';

/** Publishes this device's camera, to `stream` or to a new one, and goes to its picture. */
export function DeviceCameraButton({ stream }: { readonly stream?: string }): JSX.Element {
  const explaining = useSignal(false);
  const busy = useSignal(false);

  async function publish(): Promise<void> {
    if (!isSecureContext) return void (explaining.value = true);
    busy.value = true;
    await DeviceCamera.start(stream).then((camera) => go('cameras', camera.stream), report);
    busy.value = false;
  }

  const secure = secureAddress();
  const port = location.port || '80';
  return (
    <>
      <Button icon={Webcam} disabled={busy.value} onClick={publish}>
        Use this device's camera
      </Button>
      {explaining.value && (
        <Dialog title="The camera needs HTTPS" onClose={() => (explaining.value = false)}>
          <p class="hint">Browsers give the camera only to pages on HTTPS or on localhost. Do one of these:</p>
          <ul class="remedies">
            {secure ? (
              <li>
                Open <a href={`${secure}#token=${encodeURIComponent(token.value)}`}>{secure}</a>, and accept the
                server's own certificate.
              </li>
            ) : (
              <li>
                Start the server with a certificate: <code>--cert cert.pem --key key.pem</code>
              </li>
            )}
            <li>Put it behind a reverse proxy that has HTTPS.</li>
            <li>
              On the server's own machine, open <code>http://localhost:{port}</code>
            </li>
          </ul>
        </Dialog>
      )}
    </>
  );
}
