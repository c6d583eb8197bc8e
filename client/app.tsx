import { useSignalEffect } from '@preact/signals';
import { Unplug, VideoOff } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { watched } from './connection/address.ts';
import { catalogue, link, refusal, removal, caller, streamNamed, streams } from './connection/channel.ts';
import { CameraPage } from './pages/camera.tsx';
import { CamerasPage } from './pages/cameras.tsx';
import { FilePage } from './pages/file.tsx';
import { FilesPage } from './pages/files.tsx';
import { RecordingsPage } from './pages/recordings.tsx';
import { SignIn } from './pages/sign-in.tsx';
import { TopBar } from './pages/top-bar.tsx';
import { guardTransfers, useDroppedFiles } from './pages/transfers.ts';
import { WatchPage } from './pages/watch.tsx';
import { hrefOf, route } from './route.ts';
import { Button } from './ui/button.tsx';
import { sentence } from './ui/format.ts';
import { Message } from './ui/message.tsx';
import { Toast } from './ui/toast.tsx';

export function App(): JSX.Element {
  return (
    <>
      {watched ? <WatchPage name={watched} /> : <Studio />}
      <Toast />
    </>
  );
}

function Studio(): JSX.Element {
  const dropping = useDroppedFiles();
  useEffect(guardTransfers, []);
  // A server with one stream opens on it.
  useSignalEffect(() => {
    if (!catalogue.value || route.value.section) return;
    const all = streams.peek();
    location.replace(hrefOf('cameras', all.length === 1 ? all[0].name : undefined));
  });
  const configError = caller.value?.configError;
  return (
    <>
      <TopBar />
      {configError && (
        <p class="banner" role="alert">
          The config file's last edit was not applied: {configError}
        </p>
      )}
      <Page />
      {dropping && <div class="drop-cover">Drop to enhance</div>}
    </>
  );
}

function Page(): JSX.Element {
  const { section, item } = route.value;
  if (link.value === 'locked') return <SignIn />;
  if (link.value === 'lost' && !catalogue.value) {
    const detail = `${refusal.value ? sentence(refusal.value) : 'Check that it is running.'} This page keeps trying.`;
    return <Alone icon={Unplug} fault title="The server cannot be reached" detail={detail} />;
  }
  if (!catalogue.value || !section) return <Alone title="Connecting" />;
  if (caller.value!.role === 'admin') {
    if (section === 'files') return item ? <FilePage key={item} id={item} /> : <FilesPage />;
    if (section === 'recordings') return <RecordingsPage />;
  }
  if (section !== 'cameras' || !item) return <CamerasPage />;
  const stream = streamNamed(item);
  if (stream) return <CameraPage key={item} stream={stream} />;
  if (removal.value?.renamedTo === item) return <Alone title="Renaming" />;
  return (
    <Alone icon={VideoOff} title={`There is no camera named ${item}`} detail="It may have been removed.">
      <Button href={hrefOf('cameras')}>All cameras</Button>
    </Alone>
  );
}

function Alone(props: Parameters<typeof Message>[0]): JSX.Element {
  return (
    <main class="alone">
      <h1 class="unseen">imenhance</h1>
      <Message {...props} />
    </main>
  );
}
