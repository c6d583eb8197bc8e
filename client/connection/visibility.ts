import { computed, signal } from '@preact/signals';
import { link } from './channel.ts';

const visible = signal(!document.hidden);
document.addEventListener('visibilitychange', () => (visible.value = !document.hidden));

/** Whether it is worth asking the server for pictures: it is there, and so is somebody to look. */
export const attended = computed(() => visible.value && link.value === 'online');
