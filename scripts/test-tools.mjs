// The programs that the tests run against.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { root } from './build.mjs';

const CONDA_PREFIX = join(root, 'node_modules/.cache/imenhance/conda');

/** Debian's name for each package, and a program or file that shows that it is there. */
const DEBIAN = {
  chromium: 'chromium',
  coturn: 'turnserver',
  ffmpeg: 'ffmpeg',
  'firefox-esr': 'firefox-esr',
  iproute2: 'ip',
  libvulkan1: '/usr/share/doc/libvulkan1',
  openssl: 'openssl',
  'python3-opencv': '/usr/share/doc/python3-opencv',
  'redis-server': 'redis-server',
};

/** The full path of a program, or undefined. */
export function findTool(name) {
  const folders = [...process.env.PATH.split(delimiter), '/usr/sbin', '/sbin', join(CONDA_PREFIX, 'bin')];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** Installs what it can, saying so, and returns the names of what is still missing. */
export function installTestTools() {
  const missingPackages = () =>
    Object.keys(DEBIAN).filter(
      (name) => !(DEBIAN[name].startsWith('/') ? existsSync(DEBIAN[name]) : findTool(DEBIAN[name])),
    );
  const packages = missingPackages();
  if (packages.length > 0 && findTool('apt-get')) {
    console.error(`Installing with apt-get, for the tests: ${packages.join(' ')}`);
    const sudo = process.getuid() === 0 ? [] : ['sudo', ...(process.stdin.isTTY ? [] : ['-n'])];
    const apt = (...args) => run(...sudo, 'env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq', ...args);
    // These packages would start a service, coturn's for the whole network. The tests run their own.
    const services = packages.filter((name) => ['coturn', 'redis-server'].includes(name));
    if (services.length > 0 && existsSync('/run/systemd/system')) run(...sudo, 'systemctl', 'mask', ...services);
    apt('update');
    apt('install', '-y', '--no-install-recommends', ...packages);
  }
  if (!findTool('mediamtx')) installFromConda('mediamtx', CONDA_PREFIX);
  return [...missingPackages(), ...(findTool('mediamtx') ? [] : ['mediamtx'])];
}

function installFromConda(name, prefix) {
  const conda = ['micromamba', 'mamba', 'conda'].find(findTool);
  if (!conda) return;
  console.error(`Installing ${name} from conda-forge into ${prefix}, for the tests`);
  run(conda, 'create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', name);
}

function run(command, ...args) {
  spawnSync(command, args, { stdio: ['inherit', 'ignore', 'inherit'] });
}
