import { useSignal } from '@preact/signals';
import { ScanSearch } from 'lucide-preact';
import type { JSX } from 'preact';
import type { BlurEstimate } from '../../pipeline/signal/estimate-blur.ts';
import { api } from '../connection/api.ts';
import { Button } from '../ui/button.tsx';
import { sentence } from '../ui/format.ts';
import type { Subject } from './backdrop.ts';
import type { Values } from './figure.ts';

/** The API's own bound between a blur that was found and a guess. */
const CLEAR = 0.5;

interface Props {
  readonly subject: Subject;
  readonly region: Values;
  onFound(values: Values): void;
  /** Says what came of it. */
  onNews(text: string): void;
}

export function EstimateButton({ subject, region, onFound, onNews }: Props): JSX.Element {
  const busy = useSignal(false);

  async function estimate(): Promise<string> {
    const body = { ...subject.frame, region };
    const { confidence, radius, length, angle } = await api<BlurEstimate>('POST', `${subject.path}/blur`, body);
    if (confidence < CLEAR) return 'No clear blur was found, so nothing was changed. Try a region with more detail.';
    onFound({ radius, length, angle });
    const found = length > 0 ? `a smear of ${length} px at ${angle}°` : `a blur with a radius of ${radius} px`;
    return `Found ${found}. Fine-tune it from there.`;
  }

  async function run(): Promise<void> {
    if (busy.value) return;
    busy.value = true;
    onNews('Estimating…');
    onNews(await estimate().catch(({ message }: Error) => sentence(message)));
    busy.value = false;
  }

  return (
    <Button icon={ScanSearch} onClick={run}>
      Estimate the blur
    </Button>
  );
}
