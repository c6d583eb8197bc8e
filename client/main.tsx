import { render } from 'preact';
import { App } from './app.tsx';
import { adoptToken } from './connection/address.ts';
import { connect } from './connection/channel.ts';
import { followOtherTabs } from './sign-out.ts';

adoptToken();
followOtherTabs();
void connect();
render(<App />, document.body);
