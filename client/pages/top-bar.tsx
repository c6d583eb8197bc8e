import { effect } from '@preact/signals';
import { Cctv, Clapperboard, FileImage, LogOut, Moon, Sun, SunMoon, Webcam } from 'lucide-preact';
import type { JSX } from 'preact';
import { token } from '../connection/address.ts';
import { catalogue, link, caller } from '../connection/channel.ts';
import { signOut } from '../sign-out.ts';
import { deviceCamera } from '../media/device-camera.ts';
import { hrefOf, route } from '../route.ts';
import { Button } from '../ui/button.tsx';
import { title } from '../ui/format.ts';
import { remembered } from '../ui/remembered.ts';

const SECTIONS = [
  ['cameras', Cctv],
  ['files', FileImage],
  ['recordings', Clapperboard],
] as const;
const THEMES = {
  system: { icon: SunMoon, next: 'dark' },
  dark: { icon: Moon, next: 'light' },
  light: { icon: Sun, next: 'system' },
} as const;

const theme = remembered<keyof typeof THEMES>('theme', 'system');
effect(() => void (document.documentElement.dataset.theme = theme.value));

export function TopBar(): JSX.Element {
  const inside = catalogue.value !== undefined && link.value !== 'locked';
  const { icon, next } = THEMES[theme.value];
  return (
    <header class="top-bar">
      <a class="brand" href={hrefOf('cameras')} aria-label="imenhance">
        <img src="icon.svg" alt="" width={26} height={26} />
        <span>imenhance</span>
      </a>
      {inside && caller.value?.role === 'admin' && (
        <nav aria-label="Sections">
          {SECTIONS.map(([section, Icon]) => (
            <a key={section} href={hrefOf(section)} aria-current={route.value.section === section ? 'page' : undefined}>
              <Icon size={16} aria-hidden />
              {title(section)}
            </a>
          ))}
        </nav>
      )}
      <div class="end">
        <span role="status">
          {inside && link.value === 'lost' && <span class="badge connecting">Reconnecting</span>}
        </span>
        {deviceCamera.value && (
          <Button
            class="on-air"
            icon={Webcam}
            label="Stop this device's camera"
            onClick={() => deviceCamera.value?.stop()}
          >
            Stop
          </Button>
        )}
        <Button icon={icon} label={`Theme: ${theme.value}`} onClick={() => (theme.value = next)} />
        {inside && token.value && <Button icon={LogOut} label="Sign out" onClick={signOut} />}
      </div>
    </header>
  );
}
