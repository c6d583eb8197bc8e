import type { JSX } from 'preact';
import type { Fault, Finding } from '../../pipeline/signal/findings.ts';

/** Each fault's name, and what is done about it. */
const WORDS: Record<Fault, readonly [fault: string, remedy: string]> = {
  blocks: ['Compression blocks', 'smoothing them'],
  noise: ['Noise', 'averaging frames'],
  grain: ['Grain', 'smoothing it'],
  fog: ['Fog', 'clearing it'],
  backlight: ['Backlight', 'opening the shade'],
  darkness: ['Darkness', 'brightening'],
  flatness: ['Low contrast', 'stretching it'],
  cast: ['Colour cast', 'removing it'],
};

function describe({ fault, need, measure }: Finding): string {
  const size = measure && measure.value >= 0.05 ? ` (${measure.value.toFixed(1)} ${measure.unit})` : '';
  return `${WORDS[fault][1]}, ${Math.round(100 * need)}%${size}`;
}

/** What the adaptive stages make of the scene. A chain that looks for nothing shows nothing. */
export function Findings({ findings }: { readonly findings: readonly Finding[] }): JSX.Element | null {
  if (findings.length === 0) return null;
  const found = findings.filter(({ need }) => need > 0);
  return (
    <section class="findings" aria-label="Findings">
      <h2>Findings</h2>
      {found.length === 0 && <p>Nothing to correct</p>}
      {found.map((finding) => (
        <p key={finding.fault} style={{ '--need': `${100 * finding.need}%` }}>
          <b>{WORDS[finding.fault][0]}:</b> {describe(finding)}
        </p>
      ))}
    </section>
  );
}
