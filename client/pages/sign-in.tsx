import { KeyRound } from 'lucide-preact';
import type { JSX } from 'preact';
import { secureAddress, token, tokenIn } from '../connection/address.ts';
import { connect, refusal } from '../connection/channel.ts';
import { Button } from '../ui/button.tsx';
import { useTitle } from '../ui/use-title.ts';

export function SignIn(): JSX.Element {
  useTitle('Sign in');
  const secure = secureAddress();

  function submit(form: HTMLFormElement): void {
    // People paste the whole link too.
    const typed = String(new FormData(form).get('token')).trim();
    token.value = tokenIn(typed) ?? typed;
    refusal.value = '';
    void connect();
  }

  return (
    <main class="alone">
      <form
        class="message sign-in"
        onSubmit={(event) => {
          event.preventDefault();
          submit(event.currentTarget);
        }}
      >
        <span class="emblem">
          <KeyRound size={22} aria-hidden />
        </span>
        <h1>This server needs a token</h1>
        <p>
          Open the link that it printed when it started, or enter what <code>imenhance token</code> prints on its
          machine.
        </p>
        {secure && (
          <p>
            This connection is not encrypted, so others on the network could read the token. Sign in at{' '}
            <a href={secure}>{secure}</a> instead.
          </p>
        )}
        {/* Password managers file a password under a user name. */}
        <input hidden readOnly autocomplete="username" value="imenhance" />
        <label class="field">
          Token
          <input name="token" type="password" required autocomplete="current-password" />
        </label>
        {token.value && refusal.value && (
          <p class="problem" role="alert">
            That token was not accepted. It may have expired.
          </p>
        )}
        <Button submit look="primary">
          Sign in
        </Button>
      </form>
    </main>
  );
}
