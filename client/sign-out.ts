/** The tabs of a browser share one token, so they sign in and out together. */
import { token, TOKEN_NAME, tokenIn, watched } from './connection/address.ts';
import { link, lock } from './connection/channel.ts';
import { deviceCamera } from './media/device-camera.ts';
import { storageKey } from './ui/remembered.ts';

/** Everything stops before the reload, which a page with waiting uploads may ask about. */
export function signOut(): void {
  deviceCamera.peek()?.stop();
  token.value = '';
  lock();
  // A watch page would play again by the token in its address.
  if (watched) history.replaceState(null, '', location.pathname);
  location.reload();
}

export function followOtherTabs(): void {
  const key = storageKey(TOKEN_NAME);
  addEventListener('storage', (event) => {
    if (event.key !== key && event.key !== null) return;
    if (!localStorage.getItem(key)) signOut();
    else if (link.peek() === 'locked') location.reload();
  });
  // A page that the Back button takes from the browser's cache has missed those events.
  addEventListener('pageshow', ({ persisted }) => {
    if (persisted && token.peek() && !tokenIn(location.hash) && !localStorage.getItem(key)) signOut();
  });
}
