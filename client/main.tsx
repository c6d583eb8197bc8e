import { render } from 'preact';
import { App } from './app.tsx';
import { adoptToken } from './connection/address.ts';
import { connect } from './connection/channel.ts';

adoptToken();
void connect();
render(<App />, document.body);
