// What every control step starts with. One workgroup, with a thread for each histogram bin, reads the
// totals of the passes before it and works out the once-a-frame values, so statistics never leave the GPU.

@group(0) @binding(1) var<storage, read_write> values: array<f32>;
@group(0) @binding(3) var<storage, read_write> output: array<u32>;
@group(0) @binding(5) var<storage, read_write> totals: array<u32>;

const RUN = 16u;
var<workgroup> counts: array<u32, BINS>;
var<workgroup> runs: array<u32, BINS / RUN>;
var<workgroup> found: f32;

// One thread's view of a histogram.
struct Bin {
  count: f32,
  below: f32,
  total: f32,
}

fn read_histogram(first: u32, bin: u32) -> Bin {
  let count = totals[first + bin];
  counts[bin] = count;
  workgroupBarrier();
  var below = 0u;
  for (var other = 0u; other < RUN; other++) {
    below += select(0, counts[bin / RUN * RUN + other], other < bin % RUN);
  }
  if (bin % RUN == RUN - 1) {
    runs[bin / RUN] = below + count;
  }
  workgroupBarrier();
  var total = 0u;
  for (var run = 0u; run < BINS / RUN; run++) {
    total += runs[run];
    below += select(0, runs[run], run < bin / RUN);
  }
  return Bin(f32(count), f32(below), f32(total));
}

// In bins, interpolated within the bin where the share is reached. It is 0 for an empty histogram.
fn quantile(own: Bin, bin: u32, share: f32) -> f32 {
  let rest = min(own.total * share, own.total - 0.01) - own.below;
  if (rest >= 0 && rest < own.count) {
    found = f32(bin) + rest / own.count;
  }
  return select(0, workgroupUniformLoad(&found), own.total > 0);
}
